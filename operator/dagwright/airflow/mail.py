"""Airflow's `send_email` and `EmailOperator`. They use the same kind of Secret as a notification by mail."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from dagwright.sdk.connections import Connection
from dagwright.sdk.exceptions import TaskFailure
from dagwright.sdk.operators.base import BaseOperator

if TYPE_CHECKING:
    from email.message import Message

    Addresses = str | Iterable[str]

_TIMEOUT = 30


def default_connection() -> str:
    return os.environ.get("AIRFLOW__EMAIL__EMAIL_CONN_ID") or "smtp_default"


def get_email_address_list(addresses: Addresses) -> list[str]:
    found = re.split(r"\s*[,;]\s*", addresses) if isinstance(addresses, str) else list(addresses)
    if not all(isinstance(each, str) for each in found):
        raise TypeError("mail addresses are a text, or a list of texts")
    return found


def mailboxes(addresses: Addresses) -> list[str]:
    """The bare addresses, each once. `Ann <ann@example.com>` gives `ann@example.com`."""
    from email.utils import getaddresses

    parsed = (pair for each in get_email_address_list(addresses) for pair in getaddresses([each.replace(";", ",")]))
    return list(dict.fromkeys(address for _, address in parsed if address))


def build_mime_message(
    mail_from: str | None,
    to: Addresses,
    subject: str,
    html_content: str,
    files: Sequence[str] | None = None,
    cc: Addresses | None = None,
    bcc: Addresses | None = None,
    mime_subtype: str = "mixed",
    mime_charset: str = "utf-8",
    custom_headers: Mapping[str, Any] | None = None,
) -> tuple[Message, list[str]]:
    """The message and all its recipients. A line break in a header becomes a space, so that it cannot start another."""
    from email import policy
    from email.mime.application import MIMEApplication
    from email.mime.multipart import MIMEMultipart
    from email.mime.text import MIMEText
    from email.utils import formatdate, make_msgid
    from pathlib import Path

    to, cc, bcc = (get_email_address_list(each or ()) for each in (to, cc, bcc))
    message = MIMEMultipart(mime_subtype, policy=policy.SMTP)
    headers = {"Subject": subject, "From": mail_from, "To": ", ".join(to), "CC": ", ".join(cc), "Date": formatdate()}
    headers["Message-ID"] = make_msgid(domain="dagwright.invalid")
    for name, value in {**headers, **(custom_headers or {})}.items():
        if value:
            del message[name]
            message[name] = " ".join(str(value).splitlines())
    message.attach(MIMEText(html_content, "html", mime_charset))
    for path in map(Path, files or ()):
        part = MIMEApplication(path.read_bytes(), policy=policy.SMTP, name=path.name)
        part.add_header("Content-Disposition", "attachment", filename=path.name)
        part["Content-ID"] = f"<{path.name}>"
        message.attach(part)
    return message, [*to, *cc, *bcc]


def send_mime_email(
    e_from: str, e_to: Addresses, mime_msg: Message, conn_id: str | None = None, dryrun: bool = False
) -> None:
    if dryrun:
        return
    import smtplib
    import ssl

    from dagwright.sdk.mail_servers import MailServer

    connection = Connection.get(conn_id or default_connection())
    server, recipients = MailServer(connection), mailboxes(e_to)
    if not server.host:
        raise TaskFailure(f"the connection {connection.conn_id!r} has no host. Give it that of the SMTP server")
    if connection.extra_dejson.get("auth_type", "basic") != "basic":
        raise TaskFailure(f"{connection.conn_id!r} signs in with OAuth. Use SmtpHook of apache-airflow-providers-smtp")
    if not recipients:
        raise TaskFailure("the mail has no recipient")
    tls = ssl.create_default_context()
    if not server.verifies:
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    timeout = float(connection.extra_dejson.get("timeout", _TIMEOUT))
    if server.mode == "ssl":
        client: smtplib.SMTP = smtplib.SMTP_SSL(server.host, server.port, timeout=timeout, context=tls)
    else:
        client = smtplib.SMTP(server.host, server.port, timeout=timeout)
    with client:
        if server.mode not in ("ssl", "insecure"):
            client.starttls(context=tls)
        if server.login and server.password:
            client.login(server.login, server.password)
        refused = client.send_message(mime_msg, next(iter(mailboxes([e_from])), ""), recipients)
    print(f"Sent mail to {', '.join(each for each in recipients if each not in refused)}")
    for address, (code, _) in refused.items():  # As in Airflow, only the refusal of all fails the task.
        print(f"The server refused {address} with {code}")


def send_email(
    to: Addresses,
    subject: str,
    html_content: str,
    files: Sequence[str] | None = None,
    dryrun: bool = False,
    cc: Addresses | None = None,
    bcc: Addresses | None = None,
    mime_subtype: str = "mixed",
    mime_charset: str = "utf-8",
    conn_id: str | None = None,
    custom_headers: Mapping[str, Any] | None = None,
    *,
    from_email: str | None = None,
    **_: Any,
) -> None:
    sender = from_email or ("" if dryrun else _sender(conn_id or default_connection()))
    message, recipients = build_mime_message(
        sender, to, subject, html_content, files, cc, bcc, mime_subtype, mime_charset, custom_headers
    )
    send_mime_email(sender, recipients, message, conn_id, dryrun)


def _sender(conn_id: str) -> str:
    from dagwright.sdk.mail_servers import MailServer

    if sender := MailServer(Connection.get(conn_id)).sender:
        return sender
    raise TaskFailure(f"the mail has no sender. Give the connection {conn_id!r} `from_email` in its extra or its URI")


class EmailOperator(BaseOperator):
    template_fields: Sequence[str] = ("to", "subject", "html_content", "from_email", "files", "cc", "bcc")
    template_fields = (*template_fields, "mime_subtype", "mime_charset", "custom_headers")
    template_ext: Sequence[str] = (".html",)

    def __init__(
        self,
        *,
        to: Addresses,
        subject: str | None = None,
        html_content: str | None = None,
        from_email: str | None = None,
        files: Sequence[str] | None = None,
        cc: Addresses | None = None,
        bcc: Addresses | None = None,
        mime_subtype: str = "mixed",
        mime_charset: str = "utf-8",
        conn_id: str | None = None,
        custom_headers: Mapping[str, Any] | None = None,
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        self.to, self.cc, self.bcc, self.from_email = to, cc, bcc, from_email
        self.subject, self.html_content, self.files = subject, html_content, files or []
        self.mime_subtype, self.mime_charset, self.custom_headers = mime_subtype, mime_charset, custom_headers
        self.conn_id = conn_id or default_connection()

    def execute(self, context: Any) -> None:
        send_email(
            self.to,
            self._text("subject", context),
            self._text("html_content", context),
            self.files,
            cc=self.cc,
            bcc=self.bcc,
            mime_subtype=self.mime_subtype,
            mime_charset=self.mime_charset,
            conn_id=self.conn_id,
            custom_headers=self.custom_headers,
            from_email=self.from_email,
        )

    def _text(self, field: str, context: Any) -> str:
        """The field's value, or else the template in the file that the connection names for it."""
        if (given := getattr(self, field)) is not None:
            return str(given)
        if not (path := Connection.get(self.conn_id).extra_dejson.get(f"{field}_template")):
            raise TaskFailure(f"give {field}, or {field}_template in the extra of the connection {self.conn_id!r}")
        from pathlib import Path

        return str(self.render_template(Path(path).read_text(encoding="utf-8").strip(), context))
