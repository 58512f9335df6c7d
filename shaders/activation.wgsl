// The activations and their derivatives. One of their flags is set.

fn sigmoid(x: vec4<f32>) -> vec4<f32> { return 1.0 / (1.0 + exp(min(-x, vec4(80.0)))); }

// Abramowitz and Stegun's formula 7.1.26, within 1.5e-7 of the error function.
fn normal_share_below(x: vec4<f32>) -> vec4<f32> {
    let t = 1.0 / (1.0 + 0.3275911 * 0.70710678 * abs(x));
    let series = 0.254829592
        + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429)));
    let tail = 0.5 * t * series * exp(-0.5 * x * x);
    return select(1.0 - tail, tail, x < vec4(0.0));
}

fn activate(x: vec4<f32>) -> vec4<f32> {
#if RELU
    // Unlike `max`, this passes a NaN on.
    return select(x, vec4(0.0), x < vec4(0.0));
#end
#if GELU
    return x * normal_share_below(x);
#end
#if GELU_TANH
    // (1 + tanh z) / 2 is sigmoid(2z), and some drivers' tanh overflows.
    return x * sigmoid(1.5957691216 * (x + 0.044715 * x * x * x));
#end
#if SILU
    return x * sigmoid(x);
#end
#if TANH
    return 2.0 * sigmoid(2.0 * x) - 1.0;
#end
#if IDENTITY
    return x;
#end
}

fn slope(x: vec4<f32>) -> vec4<f32> {
#if RELU
    return select(vec4(0.0), vec4(1.0), x > vec4(0.0));
#end
#if GELU
    return normal_share_below(x) + 0.39894228 * x * exp(-0.5 * x * x);
#end
#if GELU_TANH
    let s = sigmoid(1.5957691216 * (x + 0.044715 * x * x * x));
    return s + x * s * (1.0 - s) * 1.5957691216 * (1.0 + 0.134145 * x * x);
#end
#if SILU
    let s = sigmoid(x);
    return s + x * s * (1.0 - s);
#end
#if TANH
    let t = activate(x);
    return 1.0 - t * t;
#end
#if IDENTITY
    return vec4(1.0);
#end
}
