//! The `deepdict` command.

fn main() -> std::process::ExitCode {
    deepdict_cli::run(std::env::args_os()).into()
}
