/// Writes all that a script can see of a result to `report/NAME`, in the package.
fn report(name: &str, result: &spirv_builder::CompileResult) {
    let dir = std::path::Path::new("report").join(name);
    let _ = std::fs::remove_dir_all(&dir);
    std::fs::create_dir_all(&dir).unwrap();
    let mut entry_points = result.entry_points.clone();
    let modules = match &result.module {
        spirv_builder::ModuleResult::SingleModule(path) => vec![("all".to_owned(), path)],
        spirv_builder::ModuleResult::MultiModule(_) => {
            entry_points.sort();
            let paths = result.module.unwrap_multi().iter();
            paths.map(|(name, path)| (name.clone(), path)).collect()
        }
    };
    let mut text = format!("{entry_points:?}\n{}", result.codegen_entry_point_strings());
    for (name, path) in modules {
        let file = path.file_name().unwrap();
        text += &format!("{name}: {}\n", file.to_string_lossy());
        std::fs::copy(path, dir.join(file)).unwrap();
    }
    std::fs::write(dir.join("result.txt"), text).unwrap();
}
