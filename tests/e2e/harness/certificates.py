"""A throwaway certificate authority."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest


def certify(folder, name, subject, *options):
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "3650", "-subj", f"/CN={subject}"]
    files = ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
    subprocess.run([*command, *files, *options], cwd=folder, check=True, capture_output=True)
    (folder / f"{name}.key").chmod(0o644)


@pytest.fixture(scope="session")
def pki():
    """Not in pytest's folder, which the server's user cannot enter. The server's one name is `localhost`."""
    folder = Path(tempfile.mkdtemp(prefix="myflight-pki-"))
    folder.chmod(0o755)
    certify(folder, "ca", "Test CA")
    certify(folder, "other", "Another CA")
    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    certify(folder, "server", "localhost", *signed, "-addext", "subjectAltName=DNS:localhost")
    certify(folder, "client", "recorder", *signed)
    yield folder
    shutil.rmtree(folder)


def server_options(pki):
    return [f"--ssl-ca={pki}/ca.pem", f"--ssl-cert={pki}/server.pem", f"--ssl-key={pki}/server.key"]
