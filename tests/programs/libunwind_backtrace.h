/* The one function of libunwind that the tests use. Its own header is in Debian's libunwind-dev, which cannot be
 * installed beside libc++-dev. */
#pragma once

int unw_backtrace(void **frames, int most);
