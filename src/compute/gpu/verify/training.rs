//! Workloads for the kernels that training adds.

use super::builder::{Builder, Built};
use crate::compute::plan::{
    Activation, AdamStep, Apply, Attention, AttentionGradient, Criterion, Function, Gather, Keys,
    Loss, MEASURE_PARTS, Measure, Norm, NormGradient, NormKind, Op, Outer, Pointwise, RelativeBias,
    Rows, Scatter, Table, Update, Value, VectorId,
};

#[derive(Clone, Copy, Debug)]
pub enum Training {
    /// A product in blocks, its weights' gradient, a step of the optimiser, and the product back.
    Step { rows: usize, sides: [usize; 2], blocks: usize },
    /// Dropout, a gated activation with its gradient, a norm's gradient, moves of rows and a loss.
    Rows(Activation, NormKind, Criterion),
    /// With keys of their own, or packed and causal with a position bias.
    Attention { crossed: bool },
}

impl Builder<'_> {
    pub(super) fn training(&mut self, case: Training) -> Built {
        self.trial.plan.trains = true;
        match case {
            Training::Step { rows, sides, blocks } => self.step(rows, sides, blocks),
            Training::Rows(activation, kind, criterion) => {
                self.row_gradients(activation, kind, criterion)
            }
            Training::Attention { crossed } => self.attention_gradient(crossed),
        }
    }

    fn step(&mut self, count: usize, [outputs, inputs]: [usize; 2], blocks: usize) -> Built {
        let (rows, numbers, width) = (self.rows(count), blocks * outputs * inputs, blocks * inputs);
        let input = self.input(rows, width)?;
        let [weights, gradient, mean, square] =
            [0.0, 0.0, 0.0, 1.0].map(|centre| self.vector(numbers, centre));
        let (weights, gradient, moments) = (weights?, gradient?, [mean?, square?]);
        let (bias, sums) = (self.vector(blocks * outputs, 0.0)?, self.vector(MEASURE_PARTS, 0.0)?);
        let forward = Apply {
            input,
            weights,
            blocks,
            reversed: false,
            scale: 0.5,
            bias: Some(bias),
            residual: None,
            output: input,
        };
        let product =
            self.op(rows, blocks * outputs, |output| Op::Apply(Apply { output, ..forward }));
        let numbers = AdamStep {
            rate: 0.3,
            clip: 0.7,
            betas: [0.8, 0.9],
            corrections: [0.4, 0.6],
            epsilon: 0.01,
            decay: 0.2,
        };
        let step = self.table(bytemuck::cast_slice(&[numbers]).to_vec());
        self.trial.plan.ops.extend([
            Op::Outer(Outer { gradient: product, input, blocks, scale: 0.01, sum: gradient }),
            Op::SumRows { input: product, sum: bias },
            Op::Measure(Measure { vector: gradient, sums, slot: 0 }),
            Op::Update(Update { weights, gradient, moments, decays: true, step }),
        ]);
        let product =
            self.op(rows, blocks * outputs, |output| Op::Apply(Apply { output, ..forward }));
        self.op(rows, width, |output| {
            Op::Apply(Apply {
                input: product,
                reversed: true,
                bias: None,
                residual: Some(input),
                output,
                ..forward
            })
        });
        Ok(())
    }

    fn row_gradients(
        &mut self,
        activation: Activation,
        kind: NormKind,
        criterion: Criterion,
    ) -> Built {
        const COUNT: usize = 37;
        const WIDTH: usize = 1032;
        let (rows, seed) = (self.rows(COUNT), self.table(vec![9]));
        let input = self.input(rows, WIDTH)?;
        let dropped =
            self.pointwise(Function::Dropout { rate: 0.3, site: 2, seed }, input, None, WIDTH);
        let hidden = self.pointwise(Function::Activate(activation, true), dropped, None, WIDTH / 2);
        let gradient = self.pointwise(
            Function::ActivateGradient(activation, true),
            input,
            Some(hidden),
            WIDTH,
        );
        let norm = Norm { kind, epsilon: 1e-5, gain: self.vector(WIDTH, 1.0)?, bias: None };
        let through = self.op(rows, WIDTH, |output| {
            Op::NormGradient(NormGradient {
                input,
                norm,
                gradient,
                residual: Some(dropped),
                output,
            })
        });
        let [spread, picked] = [(); 2].map(|()| self.indices(COUNT, COUNT));
        let sums = self.op(rows, WIDTH, |output| {
            Op::Scatter(Scatter {
                input: through,
                rows: spread,
                scale: 2.0,
                destination: Rows::Value(output),
            })
        });
        let logits = self.gather(Rows::Value(sums), picked, WIDTH);
        let (targets, weights) =
            (self.indices(COUNT, 2), self.table(vec![0.5f32.to_bits(); COUNT]));
        let losses = self.vector(2 * COUNT, 0.0)?;
        self.op(picked, WIDTH, |output| {
            Op::Loss(Loss { input: logits, criterion, targets, weights, losses, output })
        });
        Ok(())
    }

    fn attention_gradient(&mut self, crossed: bool) -> Built {
        const HEADS: usize = 4;
        const WIDTH: usize = HEADS * 72;
        const REACH: usize = 5;
        let lengths =
            if crossed { [[19, 35], [1, 1], [33, 4]] } else { [[35; 2], [1; 2], [16; 2]] };
        let (mut ends, mut words) = ([0; 2], Vec::new());
        for [queries, keys] in lengths {
            words.extend([ends[0], queries, ends[1], keys].map(|word| word as u32));
            ends = [ends[0] + queries, ends[1] + keys];
        }
        let (rows, key_rows, segments) =
            (self.rows(ends[0]), self.rows(ends[1]), self.table(words));
        let width = if crossed { WIDTH } else { 3 * WIDTH };
        let (queries, gradient) = (self.input(rows, width)?, self.input(rows, WIDTH)?);
        let mut table = || -> Built<Option<VectorId>> {
            (!crossed).then(|| self.vector(HEADS * (2 * REACH + 1), 0.0)).transpose()
        };
        let (table, of_table) = (table()?, table()?);
        let attention = Attention {
            queries,
            keys: if crossed { Keys::Rows(self.input(key_rows, 2 * WIDTH)?) } else { Keys::Packed },
            segments,
            heads: HEADS,
            head_width: WIDTH / HEADS,
            scale: 0.4,
            causal: !crossed,
            bias: table.map(|table| RelativeBias { table, reach: REACH }),
            output: gradient,
        };
        let keys = crossed.then(|| self.trial.plan.value(key_rows, 2 * WIDTH));
        self.op(rows, width, |queries| {
            Op::AttentionGradient(AttentionGradient {
                attention,
                gradient,
                queries,
                keys,
                bias: of_table,
            })
        });
        if let Some(keys) = keys {
            self.pointwise(Function::Add, keys, Some(keys), 2 * WIDTH);
        }
        Ok(())
    }

    fn pointwise(
        &mut self,
        function: Function,
        first: Value,
        second: Option<Value>,
        width: usize,
    ) -> Value {
        let rows = self.trial.plan.shape(first).rows;
        self.op(rows, width, |output| Op::Pointwise(Pointwise { function, first, second, output }))
    }

    fn gather(&mut self, source: Rows, rows: Table, width: usize) -> Value {
        self.op(rows, width, |output| Op::Gather(Gather { source, rows, scale: 1.5, output }))
    }
}
