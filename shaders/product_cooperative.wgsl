// The product on cooperative matrices (tensor cores, SIMD-group matrices): f16 in, f32 sums.
//
// Subgroups form a DOWN by ACROSS grid. Each holds OWN_ROWS by OWN_COLUMNS fragments of SIDE by
// SIDE sums, interleaved with its neighbours'. A step stages STEP_QUADS of the depth, and the next
// step's loads are in flight while this one is multiplied. Two STAGES need one barrier a step.
// THREADS allows for the widest subgroups; where they are narrower, the spare ones only load.

#include product
#include fragments

const SIDE_QUADS = SIDE / 4u;
const TILE_ROWS = DOWN * OWN_ROWS * SIDE;
const TILE_COLUMNS = ACROSS * OWN_COLUMNS * SIDE;
const LOAD_LINES = THREADS / STEP_QUADS;
// Padding moves each line to other memory banks.
const PITCH = STEP_QUADS + 2u;
const PATCH_PITCH = PATCH_QUADS + 1u;
const STAGE_QUADS = (TILE_ROWS + TILE_COLUMNS) * PITCH;

// Metal loads fragments only from arrays of scalars. UNIT is the array elements in a quad.
#if SCALAR_FRAGMENTS
const UNIT = 4u;
var<workgroup> stage: array<f16, 4u * STAGES * STAGE_QUADS>;
var<workgroup> sums: array<f32, 4u * PATCH_ROWS * PATCH_PITCH>;

fn put(at: u32, quad: Half4) {
#for c 4
    stage[4u * at + $c] = quad[$c];
#end
}

fn patch_quad(row: u32, quad: u32) -> vec4<f32> {
    let at = 4u * (row * PATCH_PITCH + quad);
    return vec4(sums[at], sums[at + 1u], sums[at + 2u], sums[at + 3u]);
}
#else
const UNIT = 1u;
var<workgroup> stage: array<Half4, STAGES * STAGE_QUADS>;
var<workgroup> sums: array<vec4<f32>, PATCH_ROWS * PATCH_PITCH>;

fn put(at: u32, quad: Half4) { stage[at] = quad; }
fn patch_quad(row: u32, quad: u32) -> vec4<f32> { return sums[row * PATCH_PITCH + quad]; }
#end

fn widen(quad: weights_quad) -> Half4 {
#if weights_i8
    // 0x6400 is 1024 in f16, where the last bit is worth 1: no conversion instruction is needed.
    let raised = quad ^ 0x80808080u;
    let even = bitcast<Half2>((raised & 0x00ff00ffu) | 0x64006400u) - 1152.0h;
    let odd = bitcast<Half2>(((raised >> 8u) & 0x00ff00ffu) | 0x64006400u) - 1152.0h;
    return Half4(even.x, odd.x, even.y, odd.y);
#else
    return quad;
#end
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
    @builtin(subgroup_id) subgroup: u32,
) {
    let first_row = item_of(group) * TILE_ROWS;
    if first_row >= p.count { return; }
    let first_column = group.y * TILE_COLUMNS;
    let multiplies = EXACT_SUBGROUPS == 1u || subgroup < DOWN * ACROSS;
    let down = subgroup / ACROSS;
    let across = subgroup % ACROSS;
    let load_line = thread / STEP_QUADS;
    let load_quad = thread % STEP_QUADS;

#for i INPUT_LOADS
    let input_$i = input_start(first_row + load_line + $i * LOAD_LINES);
    var next_input_$i = fetch_input(input_$i, load_quad);
#end
#for j WEIGHT_LOADS
    let weights_$j = weights_start(first_column + load_line + $j * LOAD_LINES);
    var next_weights_$j = fetch_weights(weights_$j, load_quad);
#end
#for i OWN_ROWS
#for j OWN_COLUMNS
    var sum_$i_$j = Sums();
#end
#end

    for (var done = 0u; done < p.depth; done += STEP_QUADS) {
        let base = done / STEP_QUADS % STAGES * STAGE_QUADS;
        let put_at = base + load_line * PITCH + load_quad;
#for i INPUT_LOADS
        put(put_at + $i * LOAD_LINES * PITCH, Half4(next_input_$i));
#end
#for j WEIGHT_LOADS
        put(put_at + (TILE_ROWS + $j * LOAD_LINES) * PITCH, widen(next_weights_$j));
#end
        workgroupBarrier();
        if done + STEP_QUADS < p.depth {
            let quad = done + STEP_QUADS + load_quad;
#for i INPUT_LOADS
            next_input_$i = fetch_input(input_$i, quad);
#end
#for j WEIGHT_LOADS
            next_weights_$j = fetch_weights(weights_$j, quad);
#end
        }
        if multiplies {
            for (var quad = 0u; quad < STEP_QUADS; quad += SIDE_QUADS) {
                let rows_at = base + down * SIDE * PITCH + quad;
                let columns_at = base + (TILE_ROWS + across * SIDE) * PITCH + quad;
#for j OWN_COLUMNS
                let w_at_$j = columns_at + $j * ACROSS * SIDE * PITCH;
                let w_$j = coopLoad<Right>(&stage[UNIT * w_at_$j], UNIT * PITCH);
#end
#for i OWN_ROWS
                let x_at_$i = rows_at + $i * DOWN * SIDE * PITCH;
                let x_$i = coopLoadT<Left>(&stage[UNIT * x_at_$i], UNIT * PITCH);
#for j OWN_COLUMNS
                sum_$i_$j = coopMultiplyAdd(x_$i, w_$j, sum_$i_$j);
#end
#end
            }
        }
        if STAGES == 1u { workgroupBarrier(); }
    }

    // A fragment's layout is opaque, so sums reach the epilogue through workgroup memory.
    const BAND_PATCHES = TILE_COLUMNS / (4u * PATCH_QUADS);
    const PATCH_FRAGMENTS = OWN_COLUMNS / BAND_PATCHES;
    let sums_at = down * SIDE * PATCH_PITCH + across * SIDE_QUADS;
    for (var turn = 0u; turn < OWN_ROWS * BAND_PATCHES; turn++) {
        let patch_row = first_row + turn / BAND_PATCHES * PATCH_ROWS;
        if patch_row >= p.count { break; }
#for i OWN_ROWS
#for j OWN_COLUMNS
        if multiplies && turn == $i * BAND_PATCHES + $j / PATCH_FRAGMENTS {
            let at = sums_at + $j % PATCH_FRAGMENTS * ACROSS * SIDE_QUADS;
            coopStoreT(sum_$i_$j, &sums[UNIT * at], UNIT * PATCH_PITCH);
        }
#end
#end
        workgroupBarrier();
        drain(thread, patch_row, first_column + turn % BAND_PATCHES * 4u * PATCH_QUADS);
        workgroupBarrier();
    }
}
