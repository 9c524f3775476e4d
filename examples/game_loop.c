/* A small game loop with one slow frame, one leak and one peak, to be found on the timeline.
 * Build it with -finstrument-functions to see every call. usage: game_loop [FRAMES] */
#include <spall_alloc.h>

#include <stdio.h>
#include <string.h>

enum { PARTICLES_PER_FRAME = 40, PARTICLE_LIFE = 8, SLOW_FRAME = 70, FRAMES_PER_LEVEL = 5000, TILE_COUNT = 600 };

typedef struct Particle {
    struct Particle *next;
    float position[3], velocity[3];
    int age;
} Particle;

typedef struct Tile {
    unsigned char pixels[64 * 64];
} Tile;

typedef struct Score {
    struct Score *previous;
    char text[120];
} Score;

static Particle *particles;
static Score *scores;
static unsigned checksum;

static void *checked(void *block)
{
    if (!block) {
        fputs("out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return block;
}

static void spawn_particles(int frame_number)
{
    for (int i = 0; i < PARTICLES_PER_FRAME; i++) {
        Particle *particle = checked(SPALL_NEW(Particle));
        *particle = (Particle){.next = particles, .velocity = {(float)i, (float)frame_number, 1}};
        particles = particle;
    }
}

static void move_particles(void)
{
    for (Particle **link = &particles; *link;) {
        Particle *particle = *link;
        for (int axis = 0; axis < 3; axis++)
            particle->position[axis] += particle->velocity[axis];
        if (++particle->age < PARTICLE_LIFE) {
            link = &particle->next;
        } else {
            *link = particle->next;
            free(particle);
        }
    }
}

/* The leak: the history is never trimmed. */
static void log_score(int frame_number)
{
    Score *score = checked(SPALL_NEW(Score));
    snprintf(score->text, sizeof score->text, "frame %d: %u", frame_number, checksum);
    score->previous = scores;
    scores = score;
}

static Tile *decode_tile(unsigned seed)
{
    Tile *tile = checked(SPALL_NEW(Tile));
    for (size_t i = 0; i < sizeof tile->pixels; i++)
        tile->pixels[i] = (unsigned char)((seed = seed * 1103515245 + 12345) >> 16);
    return tile;
}

/* The slow frame and the peak: a whole level is decoded at once. */
static void load_level(void)
{
    Tile *tiles[TILE_COUNT];
    for (unsigned i = 0; i < TILE_COUNT; i++)
        tiles[i] = decode_tile(i);
    for (unsigned i = 0; i < TILE_COUNT; i++) {
        checksum += tiles[i]->pixels[i];
        free(tiles[i]);
    }
}

static void draw_row(const Particle *particle)
{
    for (int pixel = 0; pixel < 100; pixel++)
        checksum = checksum * 31 + (unsigned)particle->position[pixel % 3];
}

static void draw(void)
{
    for (const Particle *particle = particles; particle; particle = particle->next)
        for (int row = 0; row < 2; row++)
            draw_row(particle);
}

static void frame(int frame_number)
{
    {
        SPALL_SCOPE("simulate");
        spawn_particles(frame_number);
        move_particles();
    }
    if (frame_number % FRAMES_PER_LEVEL == SLOW_FRAME)
        load_level();
    draw();
    log_score(frame_number);
}

int main(int count, char **arguments)
{
    long frame_count = count > 1 ? strtol(arguments[1], NULL, 10) : 120;
    spall_name_thread("game");
    for (int i = 0; i < frame_count; i++)
        frame(i);
    while (particles)
        move_particles();
    printf("%ld frames, checksum %u\n", frame_count, checksum);
    return 0;
}
