// What the three tiers of matrix product share: operands and the fused epilogue.
//
// input is [count, 4 * depth] and weights, one shard of a matrix, is [columns, 4 * depth].
// A tier leaves PATCH_ROWS by PATCH_QUADS of its sums in workgroup memory, offers them through
// `patch_quad(row, quad)`, and has every thread call `drain`. All sizes are powers of two.

#param count u32
#param first_row u32
#param columns u32
#param first_column u32
#param depth u32
#param input_scale f32
#read input
#read weights
#if weights_i8
#read scales
#end
#if BIAS
#read bias
#end
#if ROW_SCALES
#read row_scales f32
#end

// Tiles that overhang repeat the last row or column, so loads need no branch.
fn input_start(row: u32) -> u32 { return (p.first_row + min(row, p.count - 1u)) * p.depth; }
fn weights_start(column: u32) -> u32 { return min(column, p.columns - 1u) * p.depth; }

// With RAGGED, the last step along the depth overhangs too, and reads zeros.
fn fetch_input(start: u32, quad: u32) -> input_quad {
#if RAGGED
    if quad >= p.depth { return input_quad(); }
#end
    return input[start + quad];
}

fn fetch_weights(start: u32, quad: u32) -> weights_quad {
#if RAGGED
    if quad >= p.depth { return weights_quad(); }
#end
    return weights[start + quad];
}

fn row_scale(row: u32) -> f32 {
#if ROW_SCALES
    return row_scales[p.first_row + row];
#else
    return 1.0;
#end
}

fn column_scale(column: u32) -> vec4<f32> {
#if weights_i8
    return p.input_scale * load_scales(column / 4u);
#else
    return vec4(p.input_scale);
#end
}

fn column_bias(column: u32) -> vec4<f32> {
#if BIAS
    return load_bias((p.first_column + column) / 4u);
#else
    return vec4(0.0);
#end
}

#if LOGITS
#include product_logits
#else
#include product_output
#end
