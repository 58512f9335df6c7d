// sum[column] += every row's number in that column. There are `count` columns.
//
// A workgroup takes ACROSS columns, and its threads share their rows.

#param count u32
#param rows u32
#read input f32
#write sum f32

const DOWN = 256u / ACROSS;
var<workgroup> parts: array<f32, 256>;

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let column = item_of(group) * ACROSS + thread % ACROSS;
    var total = 0.0f;
    for (var row = thread / ACROSS; row < p.rows && column < p.count; row += DOWN) {
        total += input[row * p.count + column];
    }
    parts[thread] = total;
    workgroupBarrier();
    if thread < ACROSS && column < p.count {
        for (var part = 1u; part < DOWN; part++) { total += parts[part * ACROSS + thread]; }
        sum[column] += total;
    }
}
