// RMS norm, or layer norm with CENTRE.
//
// One workgroup a row, which is read once and held in registers: PIECES quads a thread.

#include reduce
#param count u32
#param quads u32
#param epsilon f32
#param output_scale f32
#read input
#read gain
#if BIAS
#read bias
#end
#if GATHER
#param gather u32
#read tables u32
#end
#write output

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let row = item_of(group);
    if row >= p.count { return; }
#if GATHER
    let source = tables[p.gather + row];
#else
    let source = row;
#end
    let width = f32(4u * p.quads);
#for i PIECES
    let quad_$i = thread + $i * THREADS;
    var value_$i = vec4(0.0f);
    if quad_$i < p.quads { value_$i = load_input(source * p.quads + quad_$i); }
    let gain_$i = load_gain(min(quad_$i, p.quads - 1u));
#end

#if CENTRE
    var total = 0.0f;
#for i PIECES
    total += sum_of(value_$i);
#end
    let mean = group_sum(thread, total) / width;
#for i PIECES
    if quad_$i < p.quads { value_$i -= mean; }
#end
#end

    var squares = 0.0f;
#for i PIECES
    squares += dot(value_$i, value_$i);
#end
    let scale = inverseSqrt(group_sum(thread, squares) / width + p.epsilon);
#for i PIECES
    if quad_$i < p.quads {
        var result = value_$i * scale * gain_$i;
#if BIAS
        result += load_bias(quad_$i);
#end
        store_output(row * p.quads + quad_$i, result * p.output_scale);
    }
#end
}
