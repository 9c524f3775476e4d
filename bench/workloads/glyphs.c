/* Draws text with stb_truetype, and takes each glyph through a PNG and back (Debian's libstb-dev).
 * usage: glyphs FONT.ttf */
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_TRUETYPE_IMPLEMENTATION
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>
#include <stb/stb_truetype.h>

static unsigned char file[4 << 20];

int main(int argc, char **argv)
{
    stbtt_fontinfo font;
    FILE *in = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!in || !fread(file, 1, sizeof file, in) || !stbtt_InitFont(&font, file, 0))
        return 1;
    long pixels = 0;
    for (int letter = '!'; letter < 0x250; letter++) {
        int width, height, length, channels;
        float scale = stbtt_ScaleForPixelHeight(&font, 96);
        unsigned char *bitmap = stbtt_GetCodepointBitmap(&font, 0, scale, letter, &width, &height, NULL, NULL);
        if (bitmap && letter % 64 == 0) {
            unsigned char *png = stbi_write_png_to_mem(bitmap, width, width, height, 1, &length);
            stbi_image_free(stbi_load_from_memory(png, length, &width, &height, &channels, 4));
            free(png);
        }
        pixels += width * height;
        stbtt_FreeBitmap(bitmap, NULL);
    }
    printf("%ld\n", pixels);
    return 0;
}
