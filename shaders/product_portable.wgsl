// The register-tiled product, which needs no optional feature.
//
// Threads form a PATCH_ROWS by ACROSS grid, both multiples of 8. Each holds OWN_ROWS by OWN_QUADS
// quads of sums, interleaved with its neighbours'. A step stages STEP_QUADS of the depth in
// workgroup memory, and the next step's loads are in flight while this one is multiplied.

#include product

const TILE_ROWS = PATCH_ROWS * OWN_ROWS;
const TILE_COLUMNS = 4u * PATCH_QUADS;
const LINES = TILE_ROWS + TILE_COLUMNS;
const LOAD_LINES = THREADS / STEP_QUADS;
const PATCH_PITCH = PATCH_QUADS + 1u;

// [STEP_QUADS, LINES] while multiplying, then the patch.
var<workgroup> stage: array<vec4<f32>, max(STEP_QUADS * LINES, PATCH_ROWS * PATCH_PITCH)>;

fn patch_quad(row: u32, quad: u32) -> vec4<f32> { return stage[row * PATCH_PITCH + quad]; }

// Permutes each run of 8 lines by depth, so that neither writes nor reads share a memory bank.
fn staged(quad: u32, line: u32) -> u32 {
    return quad * LINES + (line ^ (quad * max(8u / STEP_QUADS, 1u) % 8u));
}

// Weights are staged by column within its quad first, so that neighbours read neighbouring lines.
fn column_of(line: u32) -> u32 { return line % PATCH_QUADS * 4u + line / PATCH_QUADS; }

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let first_row = item_of(group) * TILE_ROWS;
    if first_row >= p.count { return; }
    let first_column = group.y * TILE_COLUMNS;
    let down = thread / ACROSS;
    let across = thread % ACROSS;
    let load_line = thread / STEP_QUADS;
    let load_quad = thread % STEP_QUADS;

#for i INPUT_LOADS
    let input_$i = input_start(first_row + load_line + $i * LOAD_LINES);
    var next_input_$i = fetch_input(input_$i, load_quad);
#end
#for j WEIGHT_LOADS
    let weights_$j = weights_start(first_column + column_of(load_line + $j * LOAD_LINES));
    var next_weights_$j = fetch_weights(weights_$j, load_quad);
#end
#for i OWN_ROWS
#for j OWN_QUADS
    var sum_$i_$j = vec4(0.0f);
#end
#end

    for (var done = 0u; done < p.depth; done += STEP_QUADS) {
#for i INPUT_LOADS
        stage[staged(load_quad, load_line + $i * LOAD_LINES)] = decode_input(next_input_$i);
#end
#for j WEIGHT_LOADS
        stage[staged(load_quad, load_line + $j * LOAD_LINES) + TILE_ROWS] =
            decode_weights(next_weights_$j);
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
        for (var quad = 0u; quad < STEP_QUADS; quad++) {
            let rows_at = staged(quad, down);
            let columns_at = staged(quad, across) + TILE_ROWS;
#for j OWN_QUADS
            let w_$j = transpose(mat4x4(
#for c 4
                stage[columns_at + $j * ACROSS + $c * PATCH_QUADS],
#end
            ));
#end
#for i OWN_ROWS
            let x_$i = stage[rows_at + $i * PATCH_ROWS];
#for j OWN_QUADS
#for k 4
            sum_$i_$j += x_$i[$k] * w_$j[$k];
#end
#end
#end
        }
        workgroupBarrier();
    }

    for (var band = 0u; band < OWN_ROWS && first_row + band * PATCH_ROWS < p.count; band++) {
#for i OWN_ROWS
        if band == $i {
#for j OWN_QUADS
            stage[down * PATCH_PITCH + across + $j * ACROSS] = sum_$i_$j;
#end
        }
#end
        workgroupBarrier();
        drain(thread, first_row + band * PATCH_ROWS, first_column);
        workgroupBarrier();
    }
}
