use serde_json::json;

use super::*;

fn device(uuid: usize) -> Device {
    let attributes = json!({
        "model": {"string": "A100"}, "pci.io/lanes": {"int": 16}, "cuda": {"version": "12.4.1"},
        "links": {"ints": [1, 2]}, "uuid": {"string": format!("GPU-{uuid}")},
    });
    serde_json::from_value(json!({"attributes": attributes, "capacity": {"memory": {"value": "40Gi"}}})).unwrap()
}

fn verdict(source: &str) -> Result<bool, Failure> {
    let device = device(0);
    Selectors::default().evaluate(source, "gpu.io", &device).map(|value| value == Value::Bool(true))
}

/// Puts `core` in the place of the `#` in `layer`, again and again.
fn nested(depth: usize, layer: &str, core: &str) -> String {
    (0..depth).fold(core.to_owned(), |inner, _| layer.replace('#', &inner))
}

#[test]
fn evaluates_the_kubernetes_library() {
    for (source, accepts) in [
        (r#"device.driver == "gpu.io" && device.attributes["pci.io"].lanes >= 16"#, true),
        (r#"device.capacity["gpu.io"].memory.compareTo(quantity("80Gi")) >= 0"#, false),
        (r#"device.capacity["gpu.io"].memory == quantity("40960Mi")"#, true),
        (r#"device.attributes["gpu.io"].cuda.isGreaterThan(semver("12.0.0"))"#, true),
        (
            r#"cel.bind(gpu, device.attributes["gpu.io"], gpu.model.lowerAscii() == "a100" && gpu.cuda.major() == 12)"#,
            true,
        ),
        (r#"has(device.attributes["other.io"].model)"#, false),
        (
            r#"device.attributes["gpu.io"].links.includes(2) && device.attributes["gpu.io"].model.includes("A100")"#,
            true,
        ),
        (r#"device.attributes["gpu.io"].model.matches("^[AH]1") && !matches(device.driver, "^nic")"#, true),
        (r#"size(device.attributes["gpu.io"]) == 4 && !device.allowMultipleAllocations"#, true),
        (r#"device.attributes["gpu.io"].links.map(link, link * 2).filter(link, link > 2) == [4]"#, true),
        (r#"device.attributes["gpu.io"].model.replace("A", "H").split("1").join("-") == "H-00""#, true),
        (r#"device.attributes["gpu.io"].?absent.orValue(1) == 1"#, true),
        ("[1].all(a, [1].all(b, [1].all(c, a == c)))", true),
        (r#""other.io" in device.attributes"#, false),
        (r#"["A100", "H100"].exists(each, each == device.attributes["gpu.io"].model)"#, true),
    ] {
        assert_eq!(verdict(source), Ok(accepts), "{source}");
    }
}

#[test]
fn a_long_list_of_alternatives_is_not_nested() {
    let models: Vec<_> = (1..=100).map(|model| format!(r#"device.attributes["gpu.io"].model == "A{model}""#)).collect();
    assert_eq!(verdict(&models.join(" || ")), Ok(true));
}

#[test]
fn an_unknown_name_fails_and_an_unknown_function_is_unsupported() {
    assert_eq!(verdict(r#"device.attributes["gpu.io"].modle == "A100""#), Err(Failure::NoSuchKey("modle".into())));
    for source in [r#"url("https://example.com").getScheme() == "https""#, "1 +"] {
        assert!(matches!(verdict(source), Err(Failure::Unsupported(_))), "{source}");
    }
}

#[test]
fn an_expression_that_would_not_end_or_would_fill_the_memory_is_given_up() {
    let hundred = format!("{:?}", (0..100).collect::<Vec<_>>());
    for source in [
        format!("cel.bind(v, [1], {})", nested(10, "cel.bind(v, v + v + v + v, #)", "size(v) == 0")),
        format!("cel.bind(v, 'x', {})", nested(10, "cel.bind(v, [v, v, v, v], #)", "size(v) == 0")),
        nested(6, &format!("{hundred}.exists(a, #)"), "false") + " || true",
        format!("size({}) == 0", nested(12, "#.replace('', 'abcdefghijklmnop')", "'abc'")),
        format!("size({}) == 0", nested(10, "#.map(v, [v, v, v, v])", "[1]")),
        format!("{hundred}.exists(a, device.driver.matches('x{{' + string(a) + '}}y'))"),
    ] {
        assert_eq!(verdict(&source), Err(unsupported(meter::SPENT)), "{source}");
    }
}

#[test]
fn nesting_is_refused_before_it_fills_the_stack() {
    let try_all = || {
        for layer in ["cel.bind(v, 'x', #)", "'x'.replace('y', #)", "[#][0].trim().trim()", "['x'].map(v, #)[0]", "(#)"]
        {
            let accepted =
                (1..100).take_while(|depth| verdict(&format!("{} == 'x'", nested(*depth, layer, "'x'"))) == Ok(true));
            assert!((3..20).contains(&accepted.count()), "{layer}");
        }
    };
    // As much as a main thread has. The frames of a debug build are many times those of a release.
    std::thread::Builder::new().stack_size(8 << 20).spawn(try_all).unwrap().join().unwrap();
}

#[test]
fn an_ordinary_expression_lasts_for_any_number_of_devices_and_runs_once_for_like_ones() {
    let (devices, selectors): (Vec<_>, _) = ((0..20_000).map(device).collect(), Selectors::default());
    let sources =
        [r#"device.attributes["gpu.io"].model.matches("^A")"#, r#"device.attributes["gpu.io"].uuid.matches("^G")"#];
    for (source, evaluations) in sources.into_iter().zip([1, devices.len()]) {
        assert!(devices.iter().all(|device| selectors.evaluate(source, "gpu.io", device) == Ok(Value::Bool(true))));
        assert_eq!(
            selectors.compiled.borrow()[&std::ptr::from_ref(source)].as_ref().unwrap().results.len(),
            evaluations
        );
    }
}
