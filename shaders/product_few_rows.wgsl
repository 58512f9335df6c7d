// The product for a handful of rows, whose time goes into reading the weights.
//
// A workgroup takes PATCH_ROWS rows, at most 4. Each team of LANES threads takes four columns and
// splits the depth. With RMS the input is normalised on the way, which saves a dispatch.

#include product
#if RMS
#param epsilon f32
#read gain
const LINES = PATCH_ROWS + 1u;
#else
const LINES = PATCH_ROWS;
#end

// A line of partial sums for each row, then one that holds every row's sum of squares.
const TEAM_PARTS = LANES / CLUSTER;
var<workgroup> parts: array<vec4<f32>, LINES * PATCH_QUADS * TEAM_PARTS>;

fn share(thread: u32, line: u32, mine: vec4<f32>) {
    var value = mine;
#if SUBGROUPS
    for (var distance = 1u; distance < CLUSTER; distance *= 2u) {
        value += subgroupShuffleXor(value, distance);
    }
#end
    if thread % CLUSTER == 0u { parts[(line * THREADS + thread) / CLUSTER] = value; }
}

fn team_total(line: u32, team: u32) -> vec4<f32> {
    var total = vec4(0.0f);
    for (var part = 0u; part < TEAM_PARTS; part++) {
        total += parts[(line * PATCH_QUADS + team) * TEAM_PARTS + part];
    }
    return total;
}

fn patch_quad(row: u32, quad: u32) -> vec4<f32> {
#if RMS
    let mean_square = team_total(PATCH_ROWS, quad)[row] / f32(4u * p.depth);
    return team_total(row, quad) * inverseSqrt(mean_square + p.epsilon);
#else
    return team_total(row, quad);
#end
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let first_row = item_of(group) * PATCH_ROWS;
    if first_row >= p.count { return; }
    let first_column = group.y * 4u * PATCH_QUADS;
#for j 4
    let weights_$j = weights_start(first_column + thread / LANES * 4u + $j);
#end
#for i PATCH_ROWS
    let input_$i = input_start(first_row + $i);
    var sum_$i = vec4(0.0f);
#end
    var squares = vec4(0.0f);

    for (var quad = thread % LANES; quad < p.depth; quad += LANES) {
        let block = mat4x4(
#for j 4
            load_weights(weights_$j + quad),
#end
        );
#for i PATCH_ROWS
        let value_$i = load_input(input_$i + quad);
#if RMS
        squares[$i] += dot(value_$i, value_$i);
        sum_$i += (value_$i * load_gain(quad)) * block;
#else
        sum_$i += value_$i * block;
#end
#end
    }

#for i PATCH_ROWS
    share(thread, $iu, sum_$i);
#end
#if RMS
    share(thread, PATCH_ROWS, squares);
#end
    workgroupBarrier();
    drain(thread, first_row, first_column);
}
