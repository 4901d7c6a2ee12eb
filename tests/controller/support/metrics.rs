//! Reads the Prometheus text format.

/// The sum of the series called `name` that have every one of `labels`, each written as `key="value"`.
/// `None` if there is no such series.
pub fn total(exposition: &str, name: &str, labels: &[&str]) -> Option<f64> {
    let value = |line: &str| {
        let (series, value) = line.strip_prefix(name)?.rsplit_once(' ')?;
        let is_named = series.is_empty() || series.starts_with('{');
        let matches = is_named && labels.iter().all(|label| series.contains(label));
        matches.then(|| value.parse::<f64>().expect("a sample is a number"))
    };
    exposition.lines().filter_map(value).reduce(|sum, value| sum + value)
}
