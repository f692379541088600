"""Shared by tests/e2e and bench."""

pytest_plugins = ["harness.fixtures", "harness.certificates"]


def pytest_addoption(parser):
    parser.addoption("--flavors", default="mariadb", help="the servers to test on, separated by commas or spaces")
