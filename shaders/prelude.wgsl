// Opens every kernel. Lines that start with `#` are explained in docs/kernels.md.
//
// Matrices are row-major and move in quads of four numbers, so strides count quads.

#if F16
enable f16;
#end
#if COOPERATIVE
enable wgpu_cooperative_matrix;
// Subgroups branch as a whole around cooperative operations, which naga cannot prove.
diagnostic(off, derivative_uniformity);
#end

// Masks stand in for minus infinity, which WGSL lacks.
const LOWEST = -3.0e38f;
const F16_MAX = 65504.0f;

#if F16
alias Half2 = vec2<f16>;
alias Half4 = vec4<f16>;
fn encode_f16_pair(pair: vec2<f32>) -> Half2 { return Half2(pair); }
fn encode_f16(quad: vec4<f32>) -> Half4 { return Half4(quad); }
fn decode_f16(quad: Half4) -> vec4<f32> { return vec4<f32>(quad); }
#else
alias Half2 = u32;
alias Half4 = vec2<u32>;
fn encode_f16_pair(pair: vec2<f32>) -> Half2 { return pack2x16float(pair); }
fn encode_f16(quad: vec4<f32>) -> Half4 {
    return Half4(pack2x16float(quad.xy), pack2x16float(quad.zw));
}
fn decode_f16(quad: Half4) -> vec4<f32> {
    return vec4(unpack2x16float(quad.x), unpack2x16float(quad.y));
}
#end

fn encode_f32(quad: vec4<f32>) -> vec4<f32> { return quad; }
fn decode_f32(quad: vec4<f32>) -> vec4<f32> { return quad; }

fn decode_i8(quad: u32) -> vec4<f32> {
    let raised = vec4(quad) << vec4(24u, 16u, 8u, 0u);
    return vec4<f32>(bitcast<vec4<i32>>(raised) >> vec4(24u));
}

fn sum_of(quad: vec4<f32>) -> f32 { return (quad.x + quad.y) + (quad.z + quad.w); }
fn max_of(quad: vec4<f32>) -> f32 { return max(max(quad.x, quad.y), max(quad.z, quad.w)); }

// The indices of a quad's four numbers.
fn four_from(first: u32) -> vec4<u32> { return first + vec4(0u, 1u, 2u, 3u); }

// Work items run along x and continue along z, as one axis holds too few workgroups.
fn item_of(group: vec3<u32>) -> u32 { return group.z * GRID_WIDTH + group.x; }
