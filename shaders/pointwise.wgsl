// A function of each number of one or two values.
//
// One workgroup a row of `quads` quads. With GATED, first's rows are twice as long, and so are
// the output's if it is their gradient.

#include activation
#param count u32
#param quads u32
#read first
#if SECOND
#read second
#end
#write output
#if DROPOUT
#param seed u32
#param site u32
#param rate f32
#read tables u32

// An integer hash. The CPU executor has the same, so both drop alike.
fn scramble(input: vec4<u32>) -> vec4<u32> {
    var bits = (input ^ (input >> vec4(16u))) * 0x7feb352du;
    bits = (bits ^ (bits >> vec4(15u))) * 0x846ca68bu;
    return bits ^ (bits >> vec4(16u));
}
#end

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let row = item_of(group);
    if row >= p.count { return; }
    for (var quad = thread; quad < p.quads; quad += THREADS) {
        let at = row * p.quads + quad;
        let first_at = at + GATED * row * p.quads;
        let x = load_first(first_at);
#if GATED
        let linear = load_first(first_at + p.quads);
#else
        let linear = vec4(1.0f);
#end
#if ADD
        store_output(at, x + load_second(at));
#end
#if MULTIPLY
        store_output(at, x * load_second(at));
#end
#if DROPOUT
        let key = scramble(tables[p.seed] + scramble(vec4(p.site)));
        let draws = scramble(four_from(4u * at) * 0x9e3779b9u + key) >> vec4(8u);
        let dropped = draws < vec4(u32(p.rate * 16777216.0));
        store_output(at, select(x / (1.0 - p.rate), vec4(0.0), dropped));
#end
#if ACTIVATE
        store_output(at, activate(x) * linear);
#end
#if SLOPE
        store_output(first_at, load_second(at) * slope(x) * linear);
#if GATED
        store_output(first_at + p.quads, load_second(at) * activate(x));
#end
#end
    }
}
