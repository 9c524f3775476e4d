/* Writes PNG images with stb, reads them back, and indexes them in stb's hash map. Needs Debian's libstb-dev. */
#define STB_DS_IMPLEMENTATION
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_ONLY_PNG
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STBI_WRITE_NO_STDIO
#define STB_IMAGE_STATIC
#define STB_IMAGE_WRITE_STATIC
#include <stb/stb_ds.h>
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>
#include <stdio.h>

static int round_trip(int side)
{
    unsigned char *pixels = NULL;
    for (int i = 0; i < side * side * 3; i++)
        arrput(pixels, i * i / side % 23);
    int size, width, height, channels;
    unsigned char *png = stbi_write_png_to_mem(pixels, 0, side, side, 3, &size);
    unsigned char *again = stbi_load_from_memory(png, size, &width, &height, &channels, 4);
    stbi_image_free(again);
    free(png);
    arrfree(pixels);
    return again ? size : -1;
}

int main(void)
{
    struct {
        char *key;
        int value;
    } *sizes = NULL;
    sh_new_strdup(sizes);
    for (int side = 4; side <= 40; side += 4) {
        char name[16];
        snprintf(name, sizeof name, "image-%d", side);
        shput(sizes, name, round_trip(side));
    }
    printf("%d\n", shget(sizes, "image-40"));
    shfree(sizes);
    return 0;
}
