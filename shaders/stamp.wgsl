// Ends every submission. The host compares this count with its own, because some drivers
// cancel work and report success.

#param increment u32
#write stamp u32

@compute @workgroup_size(1)
fn main() { stamp[0] += p.increment; }
