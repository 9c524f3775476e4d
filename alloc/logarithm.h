/* The three functions that the sampler needs, to about 1e-15, so that libm need not enter the program.
 * Any thread; no allocation; signal-safe. */
#pragma once

/* ln x, for a normal x above 0. */
double natural_log(double x);
/* ln(1 - p), for p in [0, 1). */
double log_of_complement(double p);
/* 1 - exp(-x), for x of at least 0. */
double complement_of_exp(double x);
