"""Java under plain LD_PRELOAD: its methods are named, and it runs as it does alone."""

from pathlib import Path

import pytest

from support import ROOT, record, run, runtime

every_version = pytest.mark.parametrize(
    "java", ["java", pytest.param("java25/bin/java", marks=pytest.mark.extended)]
)
MAIN, COLD, HOT = (f"Leak.{method} (Leak.java)" for method in ("main", "cold", "hot"))


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    run([runtime("javac"), "-d", folder, *(ROOT / "tests/programs/java").glob("*.java")])
    return folder


def leak(classes, *flags, java="java"):
    return [runtime(java), *flags, "-cp", classes, "Leak"]


def buffers(profile, metric="leaked"):
    """The bytes of direct buffers, by the program's own frames."""
    found = {}
    for stack, size in profile.stacks(metric, "--memory", "heap").items():
        callers = [frame for frame in stack if not frame.startswith("os::malloc")]
        if "allocatememory0" in callers[-1].lower():
            own = tuple(
                frame for frame in stack if not frame.startswith(("java.", "jdk.")) and ".java)" in frame
            )
            found[own] = found.get(own, 0) + size
    return found


def warnings(profile):
    return " ".join(profile.json()["warnings"])


@every_version
@pytest.mark.parametrize(
    "flags", [[], ["-Xint"], ["-Xbatch", "-Xcheck:jni"]], ids=["plain", "interpreted", "compiled"]
)
def test_direct_buffers_are_named_by_their_method(classes, java, flags):
    profile = record(leak(classes, *flags, java=java))
    assert (profile.process.stdout, profile.process.stderr) == ("", "")
    assert buffers(profile) == {(MAIN, COLD): 20_000_000, (MAIN, HOT): 30_000_000}
    site = profile.json("--memory", "heap")["top_sites"][0]
    assert (site["name"], site["kind"], site["file"]) == ("Leak.hot", "java", "Leak.java")
    assert not Path(f"/tmp/perf-{profile.process.pid}.map").exists()


@pytest.mark.extended
@every_version
def test_unloaded_classes_keep_their_names(classes, java):
    flags = ["-Xbatch", "-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=4m"]
    profile = record([runtime(java), *flags, "-cp", classes, "Churn", classes])
    sizes, counts = buffers(profile, "allocated"), buffers(profile, "allocations")
    for name, size in (("Small", 1000), ("Large", 2008)):
        place = "Churn.main (Churn.java)", f"Churn${name}.run (Churn.java)"
        assert sizes[place] == counts[place] * size
        # The JVM announces compiled code late, and not at all if its class has gone by then.
        assert 0.9 * 60 * 600 <= counts[place] <= 60 * 600


def test_names_survive_a_kill(classes):
    profile = record([*leak(classes, "-XX:-UsePerfData"), "kill"], status=-9)
    assert buffers(profile)[MAIN, COLD] == 20_000_000


def test_the_program_sees_no_option_and_no_variable(classes):
    command = [*leak(classes, "-Xss2m"), "show"]
    process = record(command).process
    assert (process.stdout, process.stderr) == (run(command).stdout, "")
    assert process.stdout.startswith("[-Xss2m]")


@pytest.mark.parametrize(
    ("flags", "env", "value", "warning"),
    [
        ([], {}, "true", "Java objects are not seen"),
        (["-XX:-PreserveFramePointer"], {}, "false", "Leave that flag out"),
        ([], {"JAVA_TOOL_OPTIONS": "-XX:-PreserveFramePointer"}, "false", "Leave that flag out"),
        ([], {"MEMTRACK_RUNTIMES": "0"}, "false", "Java methods are not named"),
    ],
)
def test_the_users_choice_wins(flags, env, value, warning):
    profile = record([runtime("java"), *flags, "-XX:+PrintFlagsFinal", "-version"], env=env)
    (line,) = (line for line in profile.process.stdout.splitlines() if " PreserveFramePointer " in line)
    assert line.split()[3] == value
    assert warning in warnings(profile)


def test_a_jvm_without_the_flag_starts_as_it_does_alone():
    Path("jvm.c").write_text("int JNI_CreateJavaVM(void) { return 42; }")
    Path("jli.c").write_text(
        "#include <dlfcn.h>\nint JLI_Launch(void) {"
        ' int (*create)(void) = dlsym(dlopen("./libjvm.so", RTLD_NOW), "JNI_CreateJavaVM");'
        " return create() + !!dlerror(); }"
    )
    Path("main.c").write_text("int JLI_Launch(void); int main(void) { return JLI_Launch(); }")
    for name in ("jvm", "jli"):
        run(["cc", "-shared", "-fPIC", f"{name}.c", "-o", f"lib{name}.so", "-ldl"])
    run(["cc", "main.c", "./libjli.so", "-o", "launcher"])
    assert "Java methods are not named" in warnings(record(["./launcher"], status=42))
