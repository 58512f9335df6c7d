// Reads what the vocabulary product left for a chunk of `rows` rows.
//
// The vocabulary is cut into blocks of BLOCK_QUADS quads. summaries is [block, row]: the block's
// largest logit and the sum of exp(logit - largest), or a negative sum if a logit is not finite.
// logits is [quad, row]. In f16 it holds distances below the block's largest logit, so the
// likeliest tokens lose next to nothing.

#param rows u32
#param first_row u32
#param top_k u32
#read logits
#read summaries vec2<f32>
#write results u32

const BLOCK = 4u * BLOCK_QUADS;
const NAN_BITS = 0x7fc00000u;

fn logit_of(row: u32, token: u32) -> f32 {
    var logit = load_logits(token / 4u * p.rows + row)[token % 4u];
#if logits_f16
    logit += summaries[token / BLOCK * p.rows + row].x;
#end
    return logit;
}

// `whole` summarises the whole row, in the same way as a block.
fn log_prob_bits(logit: f32, whole: vec2<f32>) -> u32 {
    return select(bitcast<u32>(logit - whole.x - log(whole.y)), NAN_BITS, whole.y < 0.0);
}
