//! Cycles a second against the number in flight, on logarithmic axes.

use std::fmt::Write;

use super::Figures;
use super::table::number;

const SERIES: [(&str, &str, &str); 3] = [
    ("null", "null bridge", "#6b6b6b"),
    ("askbridge", "askbridge", "#0072b2"),
    ("peer", "Chat SDK", "#d55e00"),
];
const LEFT: f64 = 70.0;
const RIGHT: f64 = 520.0;
const TOP: f64 = 45.0;
const BOTTOM: f64 = 285.0;

pub fn render(figures: &Figures) -> String {
    let series = SERIES.map(|(name, ..)| points(figures, name));
    let all = || series.iter().flatten();
    let low = all().map(|p| p.1.log10().floor()).fold(f64::MAX, f64::min);
    let high = all().map(|p| p.1.log10().ceil()).fold(f64::MIN, f64::max);
    let widest = all().map(|p| p.0).fold(2.0, f64::max);
    let x = |in_flight: f64| LEFT + (RIGHT - LEFT) * in_flight.log(widest);
    let y = |rate: f64| BOTTOM - (BOTTOM - TOP) * (rate.log10() - low) / (high - low);

    let mut svg = String::from(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 620 335\" width=\"620\" \
         font-family=\"sans-serif\" font-size=\"13\">\n\
         <rect width=\"620\" height=\"335\" fill=\"#fff\"/>\n",
    );
    let title = "Ask, card, press and answer cycles a second";
    svg += &text(LEFT, 24.0, "font-weight=\"bold\"", title);
    for rate in (low as i32..=high as i32).map(|power| 10f64.powi(power)) {
        let y = y(rate);
        writeln!(svg, "<path d=\"M{LEFT} {y:.0}H{RIGHT}\" stroke=\"#ddd\"/>").ok();
        let label = number(rate).replace(".0", "");
        svg += &text(LEFT - 10.0, y + 4.0, "text-anchor=\"end\"", &label);
    }
    let middle = "text-anchor=\"middle\"";
    for (in_flight, _) in &series[0] {
        svg += &text(x(*in_flight), BOTTOM + 20.0, middle, &in_flight.to_string());
    }
    svg += &text(
        (LEFT + RIGHT) / 2.0,
        BOTTOM + 40.0,
        middle,
        "asks in flight",
    );
    for ((_, label, colour), points) in SERIES.iter().zip(&series) {
        let mut line = String::new();
        for (x, y) in points.iter().map(|point| (x(point.0), y(point.1))) {
            write!(line, "{x:.0},{y:.0} ").ok();
            writeln!(
                svg,
                "<circle cx=\"{x:.0}\" cy=\"{y:.0}\" r=\"3.5\" fill=\"{colour}\"/>"
            )
            .ok();
        }
        let style = format!("fill=\"none\" stroke=\"{colour}\" stroke-width=\"2\"");
        writeln!(svg, "<polyline points=\"{}\" {style}/>", line.trim()).ok();
        if let Some((_, last)) = points.last() {
            svg += &text(
                RIGHT + 10.0,
                y(*last) + 4.0,
                &format!("fill=\"{colour}\""),
                label,
            );
        }
    }
    svg + "</svg>\n"
}

/// The number in flight and the rate, from left to right.
fn points(figures: &Figures, subject: &str) -> Vec<(f64, f64)> {
    let prefix = format!("{subject}.cycles.");
    let point =
        |(name, rate): (&String, &f64)| Some((name.strip_prefix(&prefix)?.parse().ok()?, *rate));
    let mut points: Vec<(f64, f64)> = figures.iter().filter_map(point).collect();
    points.sort_by(|one, other| one.0.total_cmp(&other.0));
    points
}

fn text(x: f64, y: f64, style: &str, words: &str) -> String {
    format!("<text x=\"{x:.0}\" y=\"{y:.0}\" {style}>{words}</text>\n")
}
