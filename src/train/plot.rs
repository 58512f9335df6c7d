//! The plot of a run's losses, as SVG.

use super::History;

const LEFT: f32 = 64.0;
const RIGHT: f32 = 700.0;
const TOP: f32 = 44.0;
const BOTTOM: f32 = 352.0;
/// The training loss is averaged down to about this many points.
const POINTS: usize = 150;

pub fn plot(history: &History) -> String {
    let stretch = history.losses.len().div_ceil(POINTS).max(1);
    let mean = |(index, losses): (usize, &[f32])| {
        (index * stretch + losses.len(), losses.iter().sum::<f32>() / losses.len() as f32)
    };
    let training: Vec<_> = history.losses.chunks(stretch).enumerate().map(mean).collect();
    let losses = || training.iter().chain(&history.held_out).map(|point| point.1);
    // An adversary's loss can be negative.
    let (lowest, highest) = (losses().fold(0.0, f32::min), losses().fold(1e-6, f32::max));
    let (steps, gap) = (history.losses.len().max(1) as f32, tick(highest - lowest));
    let floor = gap * (lowest / gap).floor();
    let height = gap * (highest / gap).ceil() - floor;
    let x = |step: f32| LEFT + step / steps * (RIGHT - LEFT);
    let y = |loss: f32| BOTTOM - (loss - floor) / height * (BOTTOM - TOP);

    let mut svg = String::from(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 720 400' font-family='sans-serif' \
         font-size='13'>\n<title>Loss by step</title>\n<rect width='720' height='400' fill='white'/>\n",
    );
    let decimals = (-gap.log10().floor()).max(0.0) as usize;
    for loss in multiples(gap, height).map(|rise| floor + rise) {
        let (y, left) = (y(loss), LEFT - 8.0);
        svg += &format!("<path d='M{LEFT} {y:.1}H{RIGHT}' stroke='#ddd'/>\n");
        svg += &format!(
            "<text x='{left}' y='{y:.1}' dy='4' text-anchor='end'>{loss:.decimals$}</text>\n"
        );
    }
    for step in multiples(tick(steps).max(1.0), steps) {
        svg += &format!(
            "<text x='{:.1}' y='{BOTTOM}' dy='18' text-anchor='middle'>{step:.0}</text>\n",
            x(step)
        );
    }
    svg += &format!("<text x='{}' y='392' text-anchor='middle'>step</text>\n", x(steps / 2.0));
    let curves = [
        ("training loss", "#0072b2", &training, LEFT),
        ("held-out loss", "#d55e00", &history.held_out, LEFT + 120.0),
    ];
    for (name, colour, points, legend) in curves.into_iter().filter(|curve| !curve.2.is_empty()) {
        let points =
            points.iter().map(|&(step, loss)| format!("{:.1},{:.1} ", x(step as f32), y(loss)));
        svg += &format!(
            "<polyline points='{}' fill='none' stroke='{colour}' stroke-width='2'/>\n",
            points.collect::<String>()
        );
        svg += &format!("<text x='{legend}' y='26' fill='{colour}'>{name}</text>\n");
    }
    svg + "</svg>\n"
}

/// A round distance that cuts `range` into at most eight parts.
fn tick(range: f32) -> f32 {
    let power = 10f32.powf((range / 8.0).log10().floor());
    power * [1.0, 2.0, 5.0].into_iter().find(|factor| 8.0 * factor * power >= range).unwrap_or(10.0)
}

fn multiples(tick: f32, limit: f32) -> impl Iterator<Item = f32> {
    (0..=10u8)
        .map(move |count| f32::from(count) * tick)
        .filter(move |&value| value <= 1.001 * limit)
}
