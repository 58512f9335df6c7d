// Products with trained f32 weights, in blocks, with either operand transposed by its steps.
//
// Without OUTER, the `count` tokens are the result's rows. With OUTER they are the depth, and each
// stretch of SPAN tokens gives a result of its own. A thread holds 4 by 4 sums.

#param count u32
#param size u32
#param columns u32
#param left_block u32
#param left_line u32
#param left_depth u32
#param right_block u32
#param right_line u32
#param right_depth u32
#param output_block u32
#param output_row u32
#param output_part u32
#param scale f32
#read left f32
#read right f32
#if BIAS
#read bias
#end
#write output

const STEP = 16u;
const THREADS = DOWN * ACROSS;
// Each is [STEP, quads of lines].
var<workgroup> staged_left: array<vec4<f32>, STEP * DOWN>;
var<workgroup> staged_right: array<vec4<f32>, STEP * ACROSS>;

// The depth and quad that an item loads. Neighbouring items read neighbouring numbers.
fn place(item: u32, quads: u32, depth_step: u32) -> vec2<u32> {
    return select(vec2(item / quads, item % quads), vec2(item % STEP, item / STEP), depth_step == 1u);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let column_tiles = (p.columns + 4u * ACROSS - 1u) / (4u * ACROSS);
    let first_column = group.y % column_tiles * 4u * ACROSS;
#if OUTER
    let rows = p.size;
    let row_tiles = (rows + 4u * DOWN - 1u) / (4u * DOWN);
    let first_row = group.y / column_tiles % row_tiles * 4u * DOWN;
    let block = group.y / column_tiles / row_tiles;
    let start = item_of(group) * SPAN;
    let end = min(start + SPAN, p.count);
#else
    let rows = p.count;
    let first_row = item_of(group) * 4u * DOWN;
    let block = group.y / column_tiles;
    let start = 0u;
    let end = p.size;
#end
    if first_row >= rows || start >= end { return; }

#for i 4
    var sum_$i = vec4(0.0f);
#end
    for (var done = start; done < end; done += STEP) {
        for (var item = thread; item < STEP * DOWN; item += THREADS) {
            let own = place(item, DOWN, p.left_depth);
            let lines = min(four_from(first_row + 4u * own.y), vec4(rows - 1u));
            let at = block * p.left_block + lines * p.left_line + min(done + own.x, end - 1u) * p.left_depth;
            let quad = vec4(left[at.x], left[at.y], left[at.z], left[at.w]);
            staged_left[own.x * DOWN + own.y] = select(vec4(0.0), quad, done + own.x < end);
        }
        for (var item = thread; item < STEP * ACROSS; item += THREADS) {
            let own = place(item, ACROSS, p.right_depth);
            let lines = min(four_from(first_column + 4u * own.y), vec4(p.columns - 1u));
            let at = block * p.right_block + lines * p.right_line + min(done + own.x, end - 1u) * p.right_depth;
            staged_right[own.x * ACROSS + own.y] = vec4(right[at.x], right[at.y], right[at.z], right[at.w]);
        }
        workgroupBarrier();
        for (var step = 0u; step < STEP; step++) {
            let factors = staged_left[step * DOWN + thread / ACROSS];
            let line = staged_right[step * ACROSS + thread % ACROSS];
#for i 4
            sum_$i += factors[$i] * line;
#end
        }
        workgroupBarrier();
    }

    let column = first_column + 4u * (thread % ACROSS);
    if column >= p.columns { return; }
    let origin = item_of(group) * p.output_part + block * p.output_block + column;
#for i 4
    let row_$i = first_row + 4u * (thread / ACROSS) + $i;
    if row_$i < rows {
        let at = (origin + row_$i * p.output_row) / 4u;
        var result = p.scale * sum_$i;
#if BIAS
        result += load_bias((block * p.columns + column) / 4u);
#end
#if RESIDUAL
        result += load_output(at);
#end
        store_output(at, result);
    }
#end
}
