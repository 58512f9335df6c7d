// The epilogue of the vocabulary product. See logits.wgsl for what it writes.
//
// One thread summarises one block of one row, so PATCH_QUADS is a multiple of BLOCK_QUADS.

#write logits
#write summaries vec2<f32>

const EXPONENT_BITS = vec4(0x7f800000u);

fn summarise(line: u32, first_quad: u32, row: u32, column: u32) {
    let scale = row_scale(row);
    var peaks = vec4(LOWEST);
    // Tested by bits, because fast-math compilers assume that every number is finite.
    var exponents = vec4(0u);
#for i BLOCK_QUADS
    let column_$i = column + 4u * $i;
    let product_$i = patch_quad(line, first_quad + $i) * scale * column_scale(column_$i);
    let inside_$i = four_from(column_$i) < vec4(p.columns);
    let logit_$i = select(vec4(LOWEST), product_$i + column_bias(column_$i), inside_$i);
    peaks = max(peaks, logit_$i);
    exponents = max(exponents, bitcast<vec4<u32>>(logit_$i) & EXPONENT_BITS);
#end
    let peak = max_of(peaks);
    let block = (p.first_column + column) / (4u * BLOCK_QUADS);
    var totals = vec4(0.0f);
#for i BLOCK_QUADS
    totals += exp(logit_$i - peak);
#if logits_f16
    store_logits((block * BLOCK_QUADS + $i) * p.count + row, max(logit_$i - peak, vec4(-F16_MAX)));
#else
    store_logits((block * BLOCK_QUADS + $i) * p.count + row, logit_$i);
#end
#end
    let broken = any(exponents == EXPONENT_BITS);
    summaries[block * p.count + row] = select(vec2(peak, sum_of(totals)), vec2(0.0, -1.0), broken);
}

fn drain(thread: u32, first_row: u32, first_column: u32) {
    for (var item = thread; item < PATCH_ROWS * PATCH_QUADS / BLOCK_QUADS; item += THREADS) {
        let line = item % PATCH_ROWS;
        let first_quad = item / PATCH_ROWS * BLOCK_QUADS;
        let column = first_column + 4u * first_quad;
        if first_row + line < p.count && column < p.columns {
            summarise(line, first_quad, first_row + line, column);
        }
    }
}
