// The most that a device can do, for benchmarks: copying with COPY, else multiplying and adding,
// on cooperative matrices if SIDE is not zero.
//
// CHAINS independent sums hide each other's latency. All reach the output, so none is dropped.

#param count u32
#param rounds u32
#read input
#write output

#if SIDE
#include fragments
const FRAGMENT = SIDE * SIDE;
var<workgroup> operands: array<f16, FRAGMENT>;
var<workgroup> sums: array<f32, FRAGMENT>;
#end

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    if item_of(group) >= p.count { return; }
    let first = item_of(group) * CHAINS * THREADS + thread;
#if COPY
#for i CHAINS
    let quad_$i = input[first + $i * THREADS];
#end
#for i CHAINS
    output[first + $i * THREADS] = quad_$i;
#end
#else
    let seed = input[thread];
#if SIDE
    for (var at = thread; at < FRAGMENT; at += THREADS) {
        operands[at] = f16(seed.x);
        sums[at] = seed.y;
    }
    workgroupBarrier();
    let left = coopLoadT<Left>(&operands[0], SIDE);
    let right = coopLoad<Right>(&operands[0], SIDE);
    var chained = coopLoadT<Sums>(&sums[0], SIDE);
#for i CHAINS
    chained = coopMultiplyAdd(left, right, chained);
    var sum_$i = chained;
#end
    for (var round = 0u; round < p.rounds; round++) {
#for i CHAINS
        sum_$i = coopMultiplyAdd(left, right, sum_$i);
#end
    }
    var total = 0.0f;
#for i CHAINS
    workgroupBarrier();
    coopStoreT(sum_$i, &sums[0], SIDE);
    workgroupBarrier();
    total += sums[thread % FRAGMENT];
#end
    output[first] = vec4(total);
#else
#for i CHAINS
    var sum_$i = input[thread + $i * THREADS];
#end
    for (var round = 0u; round < p.rounds; round += 4u) {
#for r 4
#for i CHAINS
        sum_$i = sum_$i * seed.x + seed.y;
#end
#end
    }
    var total = vec4(0.0f);
#for i CHAINS
    total += sum_$i;
#end
    output[first] = total;
#end
#end
}
