#include "tool/report/estimate.h"

#include <math.h>

/* The smallest block that malloc returns in practice. */
#define SMALL_BLOCK 16.0
#define UNSEEN_SIZE_MARGIN 2.0
/* A buffer that doubles gives so many samples of one size in under 5% of runs. */
enum { SAMPLES_TO_SHOW_ONE_SIZE = 6 };

static void sum_merge(struct sum *sum, const struct sum *part)
{
    sum->estimate += part->estimate;
    sum->variance += part->variance;
    sum->certain += part->certain;
    sum->largest_step = MAX(sum->largest_step, part->largest_step);
}

void tally_merge(struct tally *sum, const struct tally *part)
{
    sum->samples += part->samples;
    sum_merge(&sum->bytes, &part->bytes);
    sum_merge(&sum->count, &part->count);
}

void coarseness_include(struct coarseness *coarseness, const struct capture *capture)
{
    EACH_POINTER (struct process, process, capture->processes) {
        const struct thinning *thinning = &process->file.header.thinning;
        coarseness->is_sampled |= !process_is_exact(process);
        coarseness->call_weight = fmax(coarseness->call_weight, thinning->call_weight);
        coarseness->mean_bytes = fmax(coarseness->mean_bytes, fmin(thinning->mean_bytes, 0x1p60));
    }
}

/* A quantile of the gamma distribution with this mean and variance, by the Wilson-Hilferty approximation. */
static double gamma_quantile(double mean, double variance, double z)
{
    if (mean <= 0 || variance <= 0 || isinf(mean))
        return mean;
    double spread = variance / (9 * mean * mean);
    double root = 1 - spread + z * sqrt(spread);
    return root > 0 ? mean * root * root * root : 0;
}

static struct interval sum_interval(const struct sum *sum, double unseen_step, struct confidence confidence)
{
    double step = MAX(sum->largest_step, unseen_step);
    double low = gamma_quantile(sum->estimate, sum->variance, -confidence.z_low);
    double high = gamma_quantile(sum->estimate + step, sum->variance + step * step, confidence.z_high);
    return (struct interval){sum->estimate, MIN(sum->estimate, MAX(low, sum->certain)), high};
}

/* Smaller blocks have higher weights, so the weighted and the plain mean differ unless all the sizes are equal. */
static bool sizes_vary(const struct tally *tally)
{
    double plain_mean = tally->bytes.certain / tally->count.certain;
    return fabs(tally->bytes.estimate / tally->count.estimate - plain_mean) > 1e-6 * plain_mean;
}

/* Sampling by bytes nearly always misses small blocks, so the question is whether there can be any. */
static struct interval count_interval(const struct tally *tally, const struct coarseness *coarseness,
                                      struct confidence confidence)
{
    bool has_one_size = confidence.is_one_size_class ? tally->samples > 0
                                                     : tally->samples >= SAMPLES_TO_SHOW_ONE_SIZE && !sizes_vary(tally);
    double unseen_size =
        has_one_size && !confidence.is_mixed ? tally->bytes.estimate / tally->count.estimate : SMALL_BLOCK;
    /* The samples' own weights can be too small a bound: they may all predate a change to a coarser rate. */
    double step = MAX(coarseness->call_weight, coarseness->mean_bytes / (unseen_size + 1));
    return sum_interval(&tally->count, step, confidence);
}

struct estimate tally_estimate(const struct tally *tally, const struct coarseness *coarseness,
                               struct confidence confidence)
{
    double bytes_step = coarseness->mean_bytes;
    /* Sampling by calls gives no bound on the sizes of the unsampled blocks. The fewer samples there are, the more
     * likely it is that a larger block exists. */
    if (isinf(coarseness->call_weight) || (coarseness->call_weight > 0 && tally->samples == 0))
        bytes_step = INFINITY;
    else if (coarseness->call_weight > 0)
        bytes_step = MAX(bytes_step, tally->bytes.largest_step * (1 + UNSEEN_SIZE_MARGIN / (double)tally->samples));
    return (struct estimate){sum_interval(&tally->bytes, bytes_step, confidence),
                             count_interval(tally, coarseness, confidence)};
}

double z_for_many(double count)
{
    double low = Z_95;
    for (double high = 10; high - low > 1e-3;) {
        double middle = (low + high) / 2;
        *(erfc(middle / M_SQRT2) * count > 0.05 ? &low : &high) = middle;
    }
    return low;
}

struct interval interval_difference(struct interval a, struct interval b, double factor)
{
    double value = a.value - factor * b.value;
    return (struct interval){value, value - hypot(a.value - a.low, factor * (b.high - b.value)),
                             value + hypot(a.high - a.value, factor * (b.value - b.low))};
}
