// Attention for a few queries at a time, whose time goes into reading keys and values.
//
// A team of 8 threads holds one head of a tile in registers, PIECES quads a thread, and streams
// four keys at a time through an online softmax. SPLITS teams share a head's keys and merge at
// the end, so a workgroup of 8 teams covers 8 / SPLITS heads.

#include attention
#write output

const LANES = 8u;
const TEAMS = 8u;
const THREADS = LANES * TEAMS;

var<workgroup> exchange: array<vec4<f32>, max(QUERIES, PIECES) * THREADS>;
// Each team's largest score and sum of weights.
var<workgroup> softmaxes: array<vec2<f32>, TEAMS>;

fn team_sum(thread: u32, query: u32, mine: vec4<f32>) -> vec4<f32> {
#if SHUFFLE
    var total = mine + subgroupShuffleXor(mine, 1u);
    total += subgroupShuffleXor(total, 2u);
    return total + subgroupShuffleXor(total, 4u);
#else
    var total = vec4(0.0f);
    for (var lane = 0u; lane < LANES; lane++) {
        total += exchange[query * THREADS + thread / LANES * LANES + lane];
    }
    return total;
#end
}

fn key_starts(tile: Tile, first: u32, head: u32) -> vec4<u32> {
    return vec4(
#for n 4
        key_start(tile, first + $n, head),
#end
    );
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    if item_of(group) >= p.count { return; }
    let tile = tile_of(item_of(group));
    let team = thread / LANES;
    let split = team % SPLITS;
    let wanted_head = group.y * (TEAMS / SPLITS) + team / SPLITS;
    let head = min(wanted_head, p.heads - 1u);

#for j PIECES
    let owns_$j = thread % LANES + $j * LANES < HEAD_QUADS;
    let quad_$j = min(thread % LANES + $j * LANES, HEAD_QUADS - 1u);
#end
#for i QUERIES
    var peak_$i = LOWEST;
    var total_$i = 0.0f;
#for j PIECES
    let query_$i_$j =
        select(vec4(0.0), load_queries(query_start(tile, $iu, head) + quad_$j), owns_$j);
    var sum_$i_$j = vec4(0.0f);
#end
#end

    var next_starts = key_starts(tile, 4u * split, head);
    for (var done = 0u; done < tile.keys; done += 4u * SPLITS) {
        let first = done + 4u * split;
        let starts = next_starts;
        next_starts = key_starts(tile, first + 4u * SPLITS, head);
#for j PIECES
#for n 4
        let key_$j_$n = keys[starts[$n] + p.key_offset + quad_$j];
        let value_$j_$n = keys[starts[$n] + p.value_offset + quad_$j];
#end
#end

#for i QUERIES
        var dots_$i = vec4(0.0f);
#for j PIECES
#for n 4
        dots_$i[$n] += dot(query_$i_$j, decode_keys(key_$j_$n));
#end
#end
#if !SHUFFLE
        exchange[$i * THREADS + thread] = dots_$i;
#end
#end
#if !SHUFFLE
        workgroupBarrier();
#end

#for i QUERIES
        {
            let dots = team_sum(thread, $iu, dots_$i);
            let scores = scores_of(tile, $iu, head, four_from(first), dots);
            let peak = max(peak_$i, max_of(scores));
            let fade = exp(peak_$i - peak);
            let weights = weights_of(scores, peak);
            peak_$i = peak;
            total_$i = total_$i * fade + sum_of(weights);
#for j PIECES
            sum_$i_$j *= fade;
#for n 4
            sum_$i_$j += weights[$n] * decode_keys(value_$j_$n);
#end
#end
        }
#end
#if !SHUFFLE
        workgroupBarrier();
#end
    }

#for i QUERIES
    if $i < tile.queries {
        if $i > 0 { workgroupBarrier(); }
        if thread % LANES == 0u { softmaxes[team] = vec2(peak_$i, total_$i); }
#for j PIECES
        exchange[$j * THREADS + thread] = sum_$i_$j;
#end
        workgroupBarrier();
        if split == 0u && wanted_head < p.heads {
            let start = ((tile.first_query + $i) * p.heads + head) * HEAD_QUADS;
#for j PIECES
            if owns_$j { store_output(start + quad_$j, merge(team, $j * THREADS + thread)); }
#end
        }
    }
#end
}

// Joins the sums that the SPLITS teams from `team` on left in `exchange`, starting at `at`.
fn merge(team: u32, at: u32) -> vec4<f32> {
    var peak = LOWEST;
    for (var split = 0u; split < SPLITS; split++) { peak = max(peak, softmaxes[team + split].x); }
    var total = 0.0f;
    var sum = vec4(0.0f);
    for (var split = 0u; split < SPLITS; split++) {
        let softmax = softmaxes[team + split];
        let fade = exp(softmax.x - peak);
        total += fade * softmax.y;
        sum += fade * exchange[at + split * LANES];
    }
    return sum / total;
}
