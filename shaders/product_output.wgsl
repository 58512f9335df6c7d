// The epilogue of a layer's product: bias, activation, gate, residual and the write to a cache.
//
// A row's first `output_quads` quads go to output, and the rest to the row's slot of the cache.

#param output_quads u32
#param output_scale f32
#if OUTPUT
#if !GATED
#write output
#else
#if output_f16
#write output Half2
#else
#write output vec2<f32>
#end
#end
#end
#if STORE
#param slots u32
#param cache_quads u32
#read tables u32
#write cache
#end

#include activation

// Some devices round to the largest f16 instead of overflowing, which would hide the fault.
fn overflow_beyond_f16(x: vec4<f32>) -> vec4<f32> {
    return select(x, x * 1.0e38, abs(x) > vec4(F16_MAX));
}

// `quad` counts the quads of the whole product, before any gate.
fn write_output(row: u32, quad: u32, product: vec4<f32>, residual: vec4<f32>) {
#if OUTPUT
#if GATED
    var pair = activate(product).xz * product.yw * p.output_scale;
    let at = 2u * row * p.output_quads + quad;
#if RESIDUAL
    pair += output[at];
#end
#if output_f16
    output[at] = encode_f16_pair(overflow_beyond_f16(pair.xyxy).xy);
#else
    output[at] = pair;
#end
#else
    var result = activate(product) * p.output_scale + residual;
#if output_f16
    result = overflow_beyond_f16(result);
#end
    store_output(row * p.output_quads + quad, result);
#end
#end
}

fn residual_of(row: u32, quad: u32) -> vec4<f32> {
    var residual = vec4(0.0f);
#if RESIDUAL
#if !GATED
    if row < p.count { residual = load_output(row * p.output_quads + quad); }
#end
#end
    return residual;
}

fn drain(thread: u32, first_row: u32, first_column: u32) {
    let patch_row = thread / PATCH_QUADS;
    let patch_column = thread % PATCH_QUADS;
    let column = first_column + 4u * patch_column;
    if patch_row >= PATCH_ROWS || column >= p.columns { return; }
    let quad = (p.first_column + column) / 4u;
    let scale = column_scale(column);
    let offset = column_bias(column);

    // All loads come first: the compiler cannot move them past stores to the same buffer.
#for i DRAIN_STEPS
    let line_$i = patch_row + $i * (THREADS / PATCH_QUADS);
    let row_$i = first_row + line_$i;
    let residual_$i = residual_of(row_$i, quad);
#if STORE
    let slot_$i = tables[p.slots + min(row_$i, p.count - 1u)];
#end
#end

#for i DRAIN_STEPS
    if row_$i < p.count {
        var product = patch_quad(line_$i, patch_column) * row_scale(row_$i) * scale + offset;
#if STORE
        if quad >= p.output_quads {
#if cache_f16
            product = overflow_beyond_f16(product);
#end
            store_cache(slot_$i * p.cache_quads + quad - p.output_quads, product);
        } else {
            write_output(row_$i, quad, product, residual_$i);
        }
#else
        write_output(row_$i, quad, product, residual_$i);
#end
    }
#end
}
