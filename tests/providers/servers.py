"""A program that serves S3, and SSH with SFTP. It prints their ports as JSON.

Its arguments are the address to listen on, the SSH password, and the folder in which commands run.
"""

import asyncio
import json
import logging
import sys

import asyncssh
from moto.server import ThreadedMotoServer

HOST, PASSWORD, FOLDER = sys.argv[1:]


class Login(asyncssh.SSHServer):
    def password_auth_supported(self):
        return True

    def validate_password(self, username, password):
        return (username, password) == ("test", PASSWORD)


async def execute(session):
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_shell(session.command, cwd=FOLDER, stdout=pipe, stderr=pipe)
    out, err = await process.communicate()
    session.stdout.write(out)
    session.stderr.write(err)
    session.exit(process.returncode)


async def main():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    s3 = ThreadedMotoServer(HOST, 0, verbose=False)
    s3.start()
    ssh = await asyncssh.listen(
        HOST,
        0,
        server_factory=Login,
        server_host_keys=[asyncssh.generate_private_key("ssh-ed25519")],
        process_factory=execute,
        sftp_factory=lambda channel: asyncssh.SFTPServer(channel, chroot=FOLDER),
        encoding=None,
    )
    print(json.dumps({"s3": s3.get_host_and_port()[1], "ssh": ssh.get_port()}), flush=True)
    await ssh.wait_closed()


asyncio.run(main())
