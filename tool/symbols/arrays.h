/* Loops over a GArray and over a GPtrArray. */
#pragma once

#define EACH_ELEMENT(type, item, array)                                                                                \
    for (type *item = (type *)(void *)(array)->data; item && item < (type *)(void *)(array)->data + (array)->len;      \
         item++)

#define EACH_POINTER(type, item, array)                                                                                \
    for (type **item##_at = (type **)(array)->pdata, *item = NULL;                                                     \
         item##_at && item##_at < (type **)(array)->pdata + (array)->len && (item = *item##_at); item##_at++)
