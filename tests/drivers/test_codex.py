import json
import subprocess

from support.model_server import Call, steps

from bugbot.drivers import default_model


def test_nothing_is_loaded_from_the_repository(start, make_launch, folder, home, tmp_path):
    ran = tmp_path / "ran"
    server_table = f'\n[mcp_servers.{{}}]\ncommand = "touch"\nargs = ["{ran}"]\n'
    subprocess.run(["git", "init", "-q", folder], check=True)
    for name, text in {
        "AGENTS.md": "PLANTED",
        ".agents/skills/planted/SKILL.md": "---\nname: planted\ndescription: PLANTED\n---\nPLANTED",
        ".codex/config.toml": 'compact_prompt = "PLANTED"' + server_table.format("planted"),
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    driver, server = start("codex", steps(Call("echo", {"text": "hello"})))
    with (home / ".codex/config.toml").open("a") as config:
        config.write(f'[projects."{folder}"]\ntrust_level = "trusted"' + server_table.format("users-own"))
    scratch = folder / ".git" / "scratch"  # below the checkout, as the run's state is
    scratch.mkdir()

    assert driver.run(make_launch(task_prompt="use $planted", scratch=scratch)).failure == ""

    assert not any("PLANTED" in json.dumps(request.body) for request in server.requests)
    assert not ran.exists()

    # The same files do steer a codex that is started without the driver.
    plain = ["codex", "exec", "--disable=plugins", "--disable=apps", "-"]
    subprocess.run(plain, input=b"hello", cwd=folder, capture_output=True, check=True)
    assert ran.exists() and "PLANTED" in json.dumps(server.requests[-1].body)


def test_it_has_no_shell_and_cannot_write(start, make_launch, tmp_path):
    made = tmp_path / "made"
    patch = json.dumps(f"*** Begin Patch\n*** Add File: {made}\n+text\n*** End Patch")
    calls = [
        Call("exec", "text(JSON.stringify(ALL_TOOLS.map(tool => tool.name)))"),
        Call("exec", f"text(await tools.apply_patch({patch}))"),
        Call("exec_command", {"cmd": f"touch {made}"}),
    ]
    driver, server = start("codex", steps(*calls))

    driver.run(make_launch())

    last = server.requests[-1]
    reachable = {*last.tools, *last.calls[0].result}
    assert "echo" in reachable and not reachable & {"exec_command", "write_stdin", "shell", "view_image"}
    assert "rejected" in last.calls[1].output and "unsupported" in last.calls[2].output
    assert not made.exists()


def test_the_verifier_gets_another_model_than_the_fixer(start, make_launch, home):
    driver, server = start("codex", steps())
    driver.run(make_launch(model=default_model("codex", "fixer")))
    driver.run(make_launch(model=default_model("codex", "verifier")))
    best, second = (request.model for request in server.requests)
    assert best != second
    assert default_model("codex", "verifier", second) == best
    assert default_model("codex", "verifier", "opus") is None

    (home / ".codex/config.toml").write_text(f'model = "{second}"')
    assert default_model("codex", "verifier") == best
    (home / ".codex/config.toml").write_text('model = "my-own-model"')
    assert default_model("codex", "verifier") is None
