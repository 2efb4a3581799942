#include "streams/profiler/cluster.h"

#include <stdio.h>

#include "streams/profiler/steps.h"

const char *const CLUSTER_MODE_NAMES[] = { "data-parallel", "model-parallel", "pipeline-parallel" };

/* DEVICE_cluster_analyse_MODE_STAGES_SIZE_RANK.csv */
static bool read_name(struct span name, struct cluster *cluster)
{
    struct span rest = profile_match("ascend_cluster_analyse_*.csv", name);
    if (!rest.ptr && !(rest = profile_match("gpu_cluster_analyse_*.csv", name)).ptr)
        return false;
    struct span mode = span_cut(&rest, '_');
    while (cluster->mode < CLUSTER_MODE_COUNT && !span_is(mode, CLUSTER_MODE_NAMES[cluster->mode]))
        cluster->mode++;
    if (cluster->mode == CLUSTER_MODE_COUNT || !span_to_int(span_cut(&rest, '_'), &cluster->stages) ||
        !span_to_int(span_cut(&rest, '_'), &cluster->size) || !rest.ptr)
        return false;
    cluster->stem = (struct span){ name.ptr, (size_t)(rest.ptr - name.ptr) };
    return cluster->stages > 0 && cluster->size > 0;
}

const struct cluster *cluster_of(struct profile *profile)
{
    struct cluster *cluster = TURN_STATE(&profile->turn, struct cluster);
    if (!cluster->size)
        *cluster = (struct cluster){ DATA_PARALLEL, 1, 1 };
    TURN_WHILE (&profile->turn, i, i < profile->files->list.count && !cluster->stem.len, return NULL) {
        struct cluster named = { 0 };
        if (read_name(profile->files->list.items[i], &named))
            *cluster = named;
    }
    return cluster;
}

int64_t cluster_stage_of(const struct cluster *cluster, int64_t rank)
{
    return MIN(rank / MAX(cluster->size / cluster->stages, 1), INT64_MAX - 1) + 1;
}

const struct parsed_file *cluster_analysis(struct profile *profile, const struct cluster *cluster,
                                           struct span rank, const struct error_kind *if_absent)
{
    struct span stem = cluster->stem.len ? cluster->stem : SPAN("ascend_cluster_analyse_");
    struct span name = arena_format(profile->turn.arena, "%.*s%.*s.csv", SPAN_ARGS(stem), SPAN_ARGS(rank));
    return profile_load(profile, &CLUSTER_FILE, name, if_absent);
}

bool cluster_find_step(struct turn *turn, const struct parsed_file *hccl, int64_t step,
                       const struct cell **row)
{
    const struct cell **found = TURN_STATE(turn, const struct cell *);
    TURN_WHILE (turn, i, i < parsed_file_height(hccl) && !*found, return false) {
        int64_t number;
        struct span text = span_trim(cell_span(parsed_file_row(hccl, i)[HCCL_STEP]));
        if (step ? span_to_int(text, &number) && number == step : span_is(text, "-"))
            *found = parsed_file_row(hccl, i);
    }
    *row = *found;
    return true;
}

bool cluster_add_links(struct turn *turn, const struct cell *row, struct sheet *links)
{
    struct json_index *json = turn_json_index(turn);
    const struct json_node *all =
        json->nodes.count ? json->nodes.items : json_index_parse_all(json, cell_span(row[HCCL_LINKS]));
    if (row[HCCL_LINKS].type != CELL_JSON || !json_index_is_object(all))
        all = NULL;
    TURN_EACH (turn, types, all, return false) {
        if (!json_index_is_object(types))
            continue;
        JSON_INDEX_FOREACH (figures, types) {
            struct cell *link = table_add_row(&links->table);
            link[LINK_ENDS] = sheet_cell_of(turn->arena, types - 1);
            link[LINK_TYPE] = sheet_cell_of(turn->arena, figures - 1);
            for (size_t i = LINK_MS; i < LINK_WIDTH; i++)
                link[i] = sheet_cell_of(turn->arena, json_index_at(figures, i - LINK_MS));
        }
    }
    return true;
}

double cluster_flops(const struct parsed_file *summary, const char *figure)
{
    char cube[16], vector[16];
    snprintf(cube, sizeof cube, "cube_%s", figure);
    snprintf(vector, sizeof vector, "vec_%s", figure);
    double whole = json_index_number(json_index_get(summary->root, figure));
    return whole ? whole
                 : json_index_number(json_index_get(summary->root, cube)) +
                       json_index_number(json_index_get(summary->root, vector));
}

/* The means of one rank, or their sums over several. */
struct load {
    double ranks, interval, compute, alone, receive, collective, flops, flops_per_second;
};

/* A kind of file counts only if every rank has it. */
struct totals {
    VECTOR(struct load) ranks, stages;
    struct load all;
    struct sheet *links;
    bool lacks_times, lacks_flops, lacks_links;
};

static void release_totals(void *subject)
{
    struct totals *totals = subject;
    VECTOR_FREE(&totals->ranks);
    VECTOR_FREE(&totals->stages);
}

static void add_load(struct load *sum, const struct load *load)
{
    sum->ranks++;
    sum->interval += load->interval;
    sum->compute += load->compute;
    sum->alone += load->alone;
    sum->receive += load->receive;
    sum->collective += load->collective;
    sum->flops += load->flops;
    sum->flops_per_second += load->flops_per_second;
}

static bool add_rank(struct profile *profile, const struct cluster *cluster, size_t number,
                     struct totals *totals)
{
    struct turn *turn = &profile->turn;
    struct span rank = arena_format(turn->arena, "%zu", number);
    const struct parsed_file *steps, *analysis, *flops, *hccl;
    const struct cell *links;
    if (!(steps = steps_load(profile, rank, NULL)) ||
        !(analysis = cluster_analysis(profile, cluster, rank, NULL)) ||
        !(flops = profile_load(profile, &FLOPS_SUMMARY_FILE, rank, NULL)) ||
        !(hccl = profile_load(profile, &HCCL_FILE, rank, NULL)) ||
        !cluster_find_step(turn, hccl, 0, &links) ||
        (links && !cluster_add_links(turn, links, totals->links)))
        return false;
    struct load load = { .flops = cluster_flops(flops, "FLOPs"),
                         .flops_per_second = cluster_flops(flops, "FLOPS") };
    bool has_times = parsed_file_height(steps) && parsed_file_height(analysis);
    if (has_times) {
        const struct cell *means = steps_row(analysis, 0, turn->err);
        load.interval = steps_ms(steps, steps_row(steps, 0, turn->err), "iteration_interval");
        load.compute = cell_number(means[CLUSTER_COMPUTE]);
        load.alone = cell_number(means[CLUSTER_ALONE]);
        load.receive = cell_number(means[CLUSTER_RECEIVE]);
        load.collective = cell_number(means[CLUSTER_COLLECTIVE]);
    }
    totals->lacks_times |= !has_times;
    totals->lacks_flops |= flops->is_absent;
    totals->lacks_links |= !links;
    VECTOR_PUSH(&totals->ranks, load);
    if ((size_t)cluster_stage_of(cluster, (int64_t)number) > totals->stages.count)
        VECTOR_ADD(&totals->stages);
    add_load(VECTOR_LAST(&totals->stages), &load);
    add_load(&totals->all, &load);
    return true;
}

static void note(struct outlier *worst, double limit, struct outlier candidate)
{
    if (candidate.share > limit && candidate.share > worst->share)
        *worst = candidate;
}

static void examine_times(const struct totals *totals, struct cluster_findings *found)
{
    const struct load *all = &totals->all;
    for (size_t i = 0; i < totals->ranks.count; i++) {
        double interval = totals->ranks.items[i].interval;
        note(
            &found->step_interval, CLUSTER_SPREAD_LIMIT,
            (struct outlier){ figure_ratio(interval, all->interval / all->ranks) - 1, interval, (int64_t)i });
    }
    bool is_pipeline = found->mode == PIPELINE_PARALLEL;
    double share = figure_ratio(is_pipeline ? all->receive : all->alone, all->compute + all->alone);
    note(is_pipeline ? &found->between_stages : &found->communication, CLUSTER_SHARE_LIMIT,
         (struct outlier){ figure_round(share, 4) });
    for (size_t i = 0; is_pipeline && i < totals->stages.count; i++) {
        const struct load *stage = &totals->stages.items[i];
        note(&found->within_stage, CLUSTER_SHARE_LIMIT,
             (struct outlier){ figure_ratio(stage->collective, stage->compute + stage->alone),
                               .who = (int64_t)i + 1 });
    }
}

static void examine_flops(const struct totals *totals, struct cluster_findings *found)
{
    double mean = totals->all.flops_per_second / totals->all.ranks, stage_mean = 0;
    for (size_t i = 0; i < totals->ranks.count; i++) {
        double speed = totals->ranks.items[i].flops_per_second;
        note(&found->flops_per_second, CLUSTER_SPREAD_LIMIT,
             (struct outlier){ figure_ratio(mean - speed, mean), speed, (int64_t)i });
    }
    VECTOR_FOREACH (stage, &totals->stages)
        stage_mean += stage->flops / stage->ranks / (double)totals->stages.count;
    for (size_t i = 0; found->mode == PIPELINE_PARALLEL && i < totals->stages.count; i++) {
        double flops = totals->stages.items[i].flops / totals->stages.items[i].ranks;
        note(&found->stage_flops, CLUSTER_SPREAD_LIMIT,
             (struct outlier){ figure_ratio(flops, stage_mean) - 1, flops, (int64_t)i + 1 });
    }
}

static bool examine_links(struct turn *turn, const struct sheet *links, struct cluster_findings *found)
{
    enum { TYPE, SUM, COUNT, LOWEST, LOWEST_ENDS, WIDTH };
    struct sheet *types = sheet_for_turn(turn, WIDTH);
    TURN_FOR (turn, i, sheet_height(links), return false) {
        const struct cell *link = sheet_at(links, i);
        struct span destination = cell_span(link[LINK_ENDS]), source = span_cut(&destination, '-');
        if (span_equal(source, destination))
            continue;
        struct cell *type = sheet_row(types, cell_span(link[LINK_TYPE]));
        if (!type[COUNT].integer++ || cell_number(link[LINK_BANDWIDTH]) < cell_number(type[LOWEST])) {
            type[LOWEST] = link[LINK_BANDWIDTH];
            type[LOWEST_ENDS] = link[LINK_ENDS];
        }
        type[SUM] = cell_of_real(cell_number(type[SUM]) + cell_number(link[LINK_BANDWIDTH]));
    }
    found->links = turn_state(turn, sheet_height(types), sizeof *found->links);
    TURN_FOR (turn, i, sheet_height(types), return false) {
        const struct cell *type = sheet_at(types, i);
        double mean = type[SUM].real / (double)type[COUNT].integer, lowest = cell_number(type[LOWEST]);
        struct slow_link link = { cell_span(type[TYPE]), .destination = cell_span(type[LOWEST_ENDS]),
                                  .share = figure_ratio(mean - lowest, mean), .bandwidth = lowest };
        link.source = span_cut(&link.destination, '-');
        if (link.share > CLUSTER_SPREAD_LIMIT)
            found->links[found->link_count++] = link;
    }
    return true;
}

const struct cluster_findings *cluster_examine(struct profile *profile)
{
    struct turn *turn = &profile->turn;
    const struct cluster *cluster = cluster_of(profile);
    if (!cluster)
        return NULL;
    struct cluster_findings *found = TURN_STATE(turn, struct cluster_findings);
    if (!span_starts_with(cluster->stem, SPAN("ascend")))
        return found;
    struct totals *totals = turn_resource(turn, sizeof *totals, release_totals);
    totals->links = sheet_for_turn(turn, LINK_WIDTH);
    found->mode = cluster->mode;
    TURN_WHILE (turn, rank,
                rank < (size_t)cluster->size &&
                    !(totals->lacks_times && totals->lacks_flops && totals->lacks_links),
                return NULL)
        if (!add_rank(profile, cluster, rank, totals))
            return NULL;
    if (!totals->lacks_times)
        examine_times(totals, found);
    if (!totals->lacks_flops)
        examine_flops(totals, found);
    return totals->lacks_links || examine_links(turn, totals->links, found) ? found : NULL;
}
