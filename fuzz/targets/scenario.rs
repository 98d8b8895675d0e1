//! Scenario documents as far as the checked scenario, and the values in them: resources, sizes,
//! durations, and the paths of `--set`.
#![no_main]

use std::path::Path;

use offersim::internals::duration_at;
use offersim::{Document, Duration, Quantities, Resources};

libfuzzer_sys::fuzz_target!(|text: &str| {
    // Nothing outside the scratch folder may be read.
    if !["path", "include", "\\"].iter().any(|word| text.contains(word)) {
        offersim_fuzz::load(text);
        read_value(text);
        text.split('"').take(8).for_each(read_value);
    }
});

fn read_value(text: &str) {
    if let Ok(resources) = text.parse::<Resources>() {
        let _ = (
            resources.validate(),
            resources.quantities(),
            resources.to_string().parse::<Resources>(),
        );
    }
    let _ = text.parse::<Quantities>();
    let _ = format!("mem:{text}").parse::<Resources>();
    let mut document = Document::parse("empty.toml", "", Path::new(".")).unwrap();
    if document.set("span", text).is_ok()
        && let Some(span) = duration_at(&document, "span")
    {
        assert!(span <= Duration::LONGEST);
    }
    if document.set(text, "1").is_ok() {
        document.to_toml();
    }
}
