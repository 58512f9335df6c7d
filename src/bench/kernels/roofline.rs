//! A roofline plot: speed against arithmetic intensity, under the device's ceilings.

use quick_xml::escape::escape;

use super::report::{Measurement, Outcome, Report};
use super::tables::figure;

const SIZE: [f64; 2] = [1020.0, 560.0];
const LEFT: f64 = 76.0;
const RIGHT: f64 = 690.0;
const TOP: f64 = 70.0;
const BOTTOM: f64 = 504.0;
const LEGEND: f64 = 716.0;
const LINE: f64 = 19.0;

/// The start of a variant's name, its label and its colour, safe for colour-blind readers.
const TIERS: [(&str, &str, &str); 6] = [
    ("cooperative", "cooperative product", "#0072b2"),
    ("portable", "portable product", "#d55e00"),
    ("few-rows", "few-row product", "#007f5f"),
    ("streamed", "streamed attention", "#a8508a"),
    ("tiled", "tiled attention", "#a06e00"),
    ("", "softmax", "#555555"),
];

/// A logarithmic axis over whole powers of ten.
struct Axis {
    powers: [i32; 2],
    ends: [f64; 2],
}

impl Axis {
    fn covering(values: impl Iterator<Item = f64> + Clone, ends: [f64; 2]) -> Self {
        let logs = values.map(f64::log10).filter(|log| log.is_finite());
        let low = (logs.clone().reduce(f64::min).unwrap_or(0.0) - 0.1).floor();
        let high = (logs.reduce(f64::max).unwrap_or(0.0) + 0.1).ceil();
        Axis { powers: [low as i32, high as i32], ends }
    }

    fn place(&self, value: f64) -> f64 {
        let [low, high] = self.powers.map(f64::from);
        self.ends[0] + (value.log10() - low) / (high - low) * (self.ends[1] - self.ends[0])
    }

    fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        (self.powers[0]..=self.powers[1]).map(|power| {
            let (value, decimals) = (10f64.powi(power), (-power).max(0) as usize);
            (self.place(value), format!("{value:.decimals$}"))
        })
    }
}

#[derive(Default)]
struct Drawing(String);

impl Drawing {
    fn text(&mut self, [x, y]: [f64; 2], attributes: &str, text: &str) {
        self.0 += &format!("<text x='{x:.1}' y='{y:.1}' {attributes}>{}</text>\n", escape(text));
    }

    fn line(&mut self, [x1, y1]: [f64; 2], [x2, y2]: [f64; 2], attributes: &str) {
        self.0 += &format!("<path d='M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}' {attributes}/>\n");
    }

    fn dot(&mut self, [x, y]: [f64; 2], attributes: &str, title: &str) {
        let title = escape(title);
        self.0 += &format!(
            "<circle cx='{x:.1}' cy='{y:.1}' {attributes}><title>{title}</title></circle>\n"
        );
    }
}

/// Draws `report` as SVG. Each workload's fastest variant is numbered.
pub fn roofline(report: &Report) -> String {
    let point = |outcome: &Outcome, measurement: &Measurement| {
        [outcome.flops / outcome.bytes, outcome.flops / measurement.seconds / 1e12]
    };
    let measured = report.workloads.iter().flat_map(|outcome| {
        outcome.variants.iter().filter(|found| found.correct).map(move |found| (outcome, found))
    });
    let slope = report.ceilings.bytes_per_second / 1e12;
    let roofs =
        [("f32", Some(report.ceilings.flops)), ("cooperative", report.ceilings.cooperative_flops)];
    let roofs: Vec<_> =
        roofs.into_iter().filter_map(|(name, flops)| Some((name, flops? / 1e12))).collect();
    let ridges = roofs.iter().map(|(_, height)| [height / slope, *height]);
    let points = measured.clone().map(|(outcome, found)| point(outcome, found)).chain(ridges);
    // Room on both sides of the ridges keeps the roofs' labels readable.
    let margins = roofs.iter().flat_map(|(_, height)| [height / slope / 5.0, height / slope * 5.0]);
    let across = Axis::covering(points.clone().map(|[x, _]| x).chain(margins), [LEFT, RIGHT]);
    let up = Axis::covering(points.map(|[_, y]| y), [BOTTOM, TOP]);
    let place = |[x, y]: [f64; 2]| [across.place(x), up.place(y)];

    let mut drawing = Drawing::default();
    let title = format!("{}, {}", report.device.name, report.precision);
    drawing.text([LEFT, 30.0], "font-size='17' font-weight='bold'", &title);
    drawing.text([LEFT, 50.0], "fill='#555'", &report.device.to_string());
    draw_grid(&mut drawing, &across, &up);

    let roof = "stroke='#222' stroke-width='1.5'";
    let start = 10f64.powi(across.powers[0]).max(10f64.powi(up.powers[0]) / slope);
    let foot = place([start, start * slope]);
    for &(name, height) in &roofs {
        let ridge = place([height / slope, height]);
        drawing.line(foot, ridge, roof);
        drawing.line(ridge, [RIGHT, ridge[1]], roof);
        let label = format!("{name} {} TFLOP/s", figure(height));
        drawing.text([ridge[0] - 8.0, ridge[1] - 3.0], "text-anchor='end'", &label);
    }
    let further = place([10.0 * start, 10.0 * start * slope]);
    let angle = (further[1] - foot[1]).atan2(further[0] - foot[0]).to_degrees();
    let turned = format!("transform='rotate({angle:.1} {:.1} {:.1})'", foot[0], foot[1]);
    drawing.text(
        [foot[0] + 18.0, foot[1] - 7.0],
        &turned,
        &format!("{} GB/s", figure(slope * 1e3)),
    );

    for (outcome, found) in measured.clone() {
        let style = format!("r='3.5' opacity='0.55' fill='{}'", tier(found).2);
        drawing.dot(
            place(point(outcome, found)),
            &style,
            &format!("{}: {}", outcome.name, found.variant),
        );
    }
    let mut y = TOP + 4.0;
    let winners = report.workloads.iter().filter_map(|outcome| Some((outcome, outcome.best()?)));
    for (number, (outcome, best)) in (1..).zip(winners) {
        for [x, y] in [place(point(outcome, best)), [LEGEND, y]] {
            drawing.dot(
                [x, y],
                &format!("r='8' stroke='#fff' fill='{}'", tier(best).2),
                &best.variant,
            );
            let style = "text-anchor='middle' font-size='10' fill='#fff' pointer-events='none'";
            drawing.text([x, y + 3.5], style, &number.to_string());
        }
        drawing.text([LEGEND + 15.0, y + 4.0], "", &outcome.name);
        let share = format!("{:.0}% of ceiling", 100.0 * best.share);
        drawing.text([SIZE[0] - 12.0, y + 4.0], "text-anchor='end' fill='#555'", &share);
        y += LINE;
    }
    for used in
        TIERS.into_iter().filter(|&each| measured.clone().any(|(_, found)| tier(found) == each))
    {
        y += LINE;
        drawing.dot([LEGEND, y], &format!("r='4' fill='{}'", used.2), used.1);
        drawing.text([LEGEND + 15.0, y + 4.0], "", used.1);
    }
    let (width, height) = (SIZE[0], SIZE[1].max(y + LINE));
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {width} {height}' width='{width}' \
         font-family='sans-serif' font-size='12' role='img'>\n<title>Roofline of {}</title>\n\
         <rect width='100%' height='100%' fill='#fff'/>\n{}</svg>\n",
        escape(&title),
        drawing.0
    )
}

fn tier(measurement: &Measurement) -> (&'static str, &'static str, &'static str) {
    let [named @ .., other] = TIERS;
    named.into_iter().find(|(start, ..)| measurement.variant.starts_with(start)).unwrap_or(other)
}

fn draw_grid(drawing: &mut Drawing, across: &Axis, up: &Axis) {
    for (x, label) in across.ticks() {
        drawing.line([x, TOP], [x, BOTTOM], "stroke='#ddd'");
        drawing.text([x, BOTTOM + 18.0], "text-anchor='middle'", &label);
    }
    for (y, label) in up.ticks() {
        drawing.line([LEFT, y], [RIGHT, y], "stroke='#ddd'");
        drawing.text([LEFT - 8.0, y + 4.0], "text-anchor='end'", &label);
    }
    let (centre, middle) = ((LEFT + RIGHT) / 2.0, (TOP + BOTTOM) / 2.0);
    drawing.text(
        [centre, BOTTOM + 40.0],
        "text-anchor='middle'",
        "Arithmetic intensity (FLOP per byte)",
    );
    let turned = format!("text-anchor='middle' transform='rotate(-90 18 {middle})'");
    drawing.text([18.0, middle], &turned, "Speed (TFLOP/s)");
}
