/* Open addressing with linear probing: one allocation, and 24 bytes a slot. */
#include "base/map.h"

#include <sys/random.h>

#include "base/memory.h"

static uint64_t mix(uint64_t value)
{
    __uint128_t product = (__uint128_t)value * 0x9e3779b97f4a7c15u;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint32_t map_hash(struct span key)
{
    static uint64_t seed; /* secret, so that no input can be made to collide */
    if (!seed && getrandom(&seed, sizeof seed, GRND_NONBLOCK) < 0)
        seed = (uintptr_t)&seed;

    uint64_t hash = seed + key.len, word = 0;
    size_t at = 0;
    for (; at + sizeof word <= key.len; at += sizeof word) {
        memcpy(&word, key.ptr + at, sizeof word);
        hash = mix(hash ^ word);
    }
    word = 0;
    if (key.len >= sizeof word) /* the last bytes, along with some that were taken already */
        memcpy(&word, key.ptr + key.len - sizeof word, sizeof word);
    for (; key.len < sizeof word && at < key.len; at++)
        word = word << 8 | (unsigned char)key.ptr[at];
    return (uint32_t)mix(mix(hash ^ word));
}

/* The slot that holds the key, or the free one where it belongs. */
static struct map_entry *probe(const struct map *map, struct span key, uint32_t hash)
{
    for (size_t at = hash;; at++) {
        struct map_entry *slot = &map->slots[at & (map->room - 1)];
        if (!slot->key || (slot->hash == hash && span_equal((struct span){ slot->key, slot->key_len }, key)))
            return slot;
    }
}

/* The least room, from `room` on, that `count` entries need. */
static size_t room_for(size_t count, size_t room)
{
    room = MAX(room, 8);
    while (count > room / 4 * 3)
        room *= 2;
    return room;
}

static void rebuild(struct map *map, size_t room)
{
    struct map moved = { xcalloc(room, sizeof *moved.slots), map->count, room };
    MAP_FOREACH (entry, map)
        *probe(&moved, (struct span){ entry->key, entry->key_len }, entry->hash) = *entry;
    free(map->slots);
    *map = moved;
}

void map_reserve(struct map *map, size_t count)
{
    size_t room = room_for(count, map->room);
    if (room != map->room)
        rebuild(map, room);
}

void map_retain(struct map *map, bool (*keeps)(void *pointer, void *subject), void *subject)
{
    size_t before = map->count;
    MAP_FOREACH (entry, map) {
        if (!keeps(entry->pointer, subject)) {
            entry->key = NULL;
            map->count--;
        }
    }
    if (!map->count)
        map_free(map);
    else if (map->count < before)
        rebuild(map, room_for(map->count, 0));
}

struct map_entry *map_find(const struct map *map, struct span key)
{
    struct map_entry *slot = map->count ? probe(map, key, map_hash(key)) : NULL;
    return slot && slot->key ? slot : NULL;
}

struct map_entry *map_insert(struct map *map, struct span key, bool *added)
{
    map_reserve(map, map->count + 1);
    uint32_t hash = map_hash(key);
    struct map_entry *slot = probe(map, key, hash);
    if (added)
        *added = !slot->key;
    if (!slot->key) {
        *slot =
            (struct map_entry){ .key = key.ptr ? key.ptr : "", .key_len = (uint32_t)key.len, .hash = hash };
        map->count++;
    }
    return slot;
}

void *map_get(const struct map *map, struct span key)
{
    const struct map_entry *entry = map_find(map, key);
    return entry ? entry->pointer : NULL;
}

void map_remove(struct map *map, struct span key)
{
    const struct map_entry *entry = map_find(map, key);
    if (!entry)
        return;
    /* Pull back each later entry whose probe would otherwise stop at the hole. */
    size_t mask = map->room - 1, hole = (size_t)(entry - map->slots);
    for (size_t at = (hole + 1) & mask; map->slots[at].key; at = (at + 1) & mask) {
        if (((at - map->slots[at].hash) & mask) >= ((at - hole) & mask)) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    }
    map->slots[hole].key = NULL;
    map->count--;
}

struct map_entry *map_next(const struct map *map, const struct map_entry *after)
{
    for (size_t at = after ? (size_t)(after - map->slots) + 1 : 0; at < map->room; at++)
        if (map->slots[at].key)
            return &map->slots[at];
    return NULL;
}

void map_free(struct map *map)
{
    free(map->slots);
    *map = (struct map){ 0 };
}
