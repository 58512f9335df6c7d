// The gradients of attention's queries, keys, values and position bias.
//
// A workgroup takes one head of one segment, in blocks of SIDE queries by SIDE keys with a thread
// for each pair. A first pass over the keys finds each query's softmax, and a second adds up the
// gradients. Each output quad always belongs to the same thread, so no atomics are needed.

#param count u32
#param segments u32
#param heads u32
#param query_stride u32
#param key_stride u32
#param key_offset u32
#param value_offset u32
#param scale f32
#param causal u32
#read tables u32
#read queries
#read keys
#read gradient
#write of_queries
#if !PACKED
#write of_keys
#end
#if BIAS
#param reach u32
#read bias f32
#end
#if BIAS_GRADIENT
// A table for each segment.
#write of_bias f32
#end

const SIDE = 16u;
const THREADS = SIDE * SIDE;
var<workgroup> own: vec4<u32>;
// Each thread's largest score, its sum of weights, and its weighted sum of their gradients.
var<workgroup> parts: array<vec3<f32>, THREADS>;
var<workgroup> weights: array<f32, THREADS>;
var<workgroup> slopes: array<f32, THREADS>;

fn add_to_keys(at: u32, sum: vec4<f32>, fresh: bool) {
#if PACKED
    store_of_queries(at, sum + select(load_of_queries(at), vec4(0.0), fresh));
#else
    store_of_keys(at, sum + select(load_of_keys(at), vec4(0.0), fresh));
#end
}

// A segment is its first query, queries, first key and keys. Rows past its end repeat the last.
fn query_row(segment: vec4<u32>, query: u32) -> u32 { return segment.x + min(query, segment.y - 1u); }
fn key_row(segment: vec4<u32>, key: u32) -> u32 { return segment.z + min(key, segment.w - 1u); }

fn distance_of(segment: vec4<u32>, query: u32, key: u32) -> i32 {
    return i32(key) - i32(query + segment.w - min(segment.y, segment.w));
}

#if BIAS
fn bias_slot(distance: i32) -> u32 {
    return u32(clamp(distance, -i32(p.reach), i32(p.reach)) + i32(p.reach));
}
#end

// A pair's masked score, and the gradient of its weight.
fn pair(segment: vec4<u32>, head: u32, query: u32, key: u32) -> vec2<f32> {
    let distance = distance_of(segment, query, key);
    if query >= segment.y || key >= segment.w || (p.causal != 0u && distance > 0) {
        return vec2(LOWEST, 0.0);
    }
    let row = segment.x + query;
    let query_at = row * p.query_stride + head * HEAD_QUADS;
    let gradient_at = (row * p.heads + head) * HEAD_QUADS;
    let key_at = (segment.z + key) * p.key_stride + head * HEAD_QUADS;
    var dots = vec2(0.0f);
    for (var quad = 0u; quad < HEAD_QUADS; quad++) {
        dots.x += dot(load_queries(query_at + quad), load_keys(key_at + p.key_offset + quad));
        dots.y += dot(load_gradient(gradient_at + quad), load_keys(key_at + p.value_offset + quad));
    }
    dots.x *= p.scale;
#if BIAS
    dots.x += bias[head * (2u * p.reach + 1u) + bias_slot(distance)];
#end
    return dots;
}

fn merged(a: vec3<f32>, b: vec3<f32>) -> vec3<f32> {
    let peak = max(a.x, b.x);
    return vec3(peak, a.yz * exp(a.x - peak) + b.yz * exp(b.x - peak));
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    if item_of(group) >= p.count { return; }
    let head = group.y;
    if thread == 0u {
        let at = p.segments + 4u * item_of(group);
        own = vec4(tables[at], tables[at + 1u], tables[at + 2u], tables[at + 3u]);
    }
    let segment = workgroupUniformLoad(&own);
    let down = thread / SIDE;
    let across = thread % SIDE;

    for (var first_query = 0u; first_query < segment.y; first_query += SIDE) {
        var summary = vec3(LOWEST, 0.0, 0.0);
        for (var key = across; key < segment.w; key += SIDE) {
            let found = pair(segment, head, first_query + down, key);
            if found.x != LOWEST { summary = merged(summary, vec3(found.x, 1.0, found.y)); }
        }
        parts[thread] = summary;
        workgroupBarrier();
        summary = parts[down * SIDE];
        for (var part = 1u; part < SIDE; part++) { summary = merged(summary, parts[down * SIDE + part]); }

        for (var first_key = 0u; first_key < segment.w; first_key += SIDE) {
            let found = pair(segment, head, first_query + down, first_key + across);
            var weight = vec2(0.0f);
            if found.x != LOWEST {
                weight = exp(found.x - summary.x) / summary.y * vec2(1.0, found.y - summary.z / summary.y);
            }
            weights[thread] = weight.x;
            slopes[thread] = weight.y;
            workgroupBarrier();

            for (var quad = across; quad < HEAD_QUADS; quad += SIDE) {
                let column = head * HEAD_QUADS + quad;
                var of_query = vec4(0.0f);
                var of_key = vec4(0.0f);
                var of_value = vec4(0.0f);
                for (var other = 0u; other < SIDE; other++) {
                    let key_at = key_row(segment, first_key + other) * p.key_stride + p.key_offset;
                    of_query += slopes[down * SIDE + other] * load_keys(key_at + column);
                    let row = query_row(segment, first_query + other);
                    of_key += slopes[other * SIDE + down] * load_queries(row * p.query_stride + column);
                    of_value += weights[other * SIDE + down] * load_gradient(row * p.heads * HEAD_QUADS + column);
                }
                if first_query + down < segment.y {
                    let at = (segment.x + first_query + down) * p.query_stride + column;
                    let earlier = select(load_of_queries(at), vec4(0.0), first_key == 0u);
                    store_of_queries(at, p.scale * of_query + earlier);
                }
                if first_key + down < segment.w {
                    let at = (segment.z + first_key + down) * p.key_stride + column;
                    add_to_keys(at + p.key_offset, p.scale * of_key, first_query == 0u);
                    add_to_keys(at + p.value_offset, of_value, first_query == 0u);
                }
            }
#if BIAS_GRADIENT
            let slots = 2u * p.reach + 1u;
            for (var slot = thread; slot < slots; slot += THREADS) {
                let at = (item_of(group) * p.heads + head) * slots + slot;
                var sum = select(of_bias[at], 0.0, first_query + first_key == 0u);
                for (var other = 0u; other < THREADS; other++) {
                    let distance = distance_of(segment, first_query + other / SIDE, first_key + other % SIDE);
                    if bias_slot(distance) == slot { sum += slopes[other]; }
                }
                of_bias[at] = sum;
            }
#end
            workgroupBarrier();
        }
    }
}
