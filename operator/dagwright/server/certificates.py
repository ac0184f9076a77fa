"""Makes the operator's own certificate authority, and the certificates that it serves."""

import ipaddress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

_NAME = x509.Name.from_rfc4514_string("CN=Dagwright authority")
_AUTHORITY_LIFE = timedelta(days=3650)
_SERVER_LIFE = timedelta(days=90)
# Nodes' clocks may be behind.
_BACKDATED = timedelta(days=1)


@dataclass(frozen=True)
class Authority:
    key: ec.EllipticCurvePrivateKey
    certificate: x509.Certificate

    @classmethod
    def create(cls, now: datetime, key: ec.EllipticCurvePrivateKey | None = None) -> Self:
        key = key or _new_key()
        usage = x509.KeyUsage(False, False, False, False, False, True, True, False, False)  # Certificates and CRLs.
        builder = _builder(_NAME, key, now, _AUTHORITY_LIFE).add_extension(x509.BasicConstraints(True, 0), True)
        return cls(key, builder.add_extension(usage, True).sign(key, hashes.SHA256()))

    @classmethod
    def from_pem(cls, key: bytes, certificate: bytes) -> Self:
        """Raises ValueError."""
        loaded, signed = serialization.load_pem_private_key(key, None), x509.load_pem_x509_certificate(certificate)
        if not isinstance(loaded, ec.EllipticCurvePrivateKey) or loaded.public_key() != signed.public_key():
            raise ValueError("the key is not the certificate's, or not an elliptic curve key")
        return cls(loaded, signed)

    @property
    def key_pem(self) -> str:
        return _pem_of(self.key)

    @property
    def certificate_pem(self) -> str:
        return self.certificate.public_bytes(serialization.Encoding.PEM).decode()

    def renewed(self, now: datetime) -> Self:
        """Past half its life, it gets a new certificate. The key stays, so that running pods go on trusting it."""
        is_due = now > self.certificate.not_valid_after_utc - _AUTHORITY_LIFE / 2
        return self.create(now, self.key) if is_due else self

    def issue(self, host: str, now: datetime) -> str:
        """A new key and its certificate for a server of that name or address, as one PEM."""
        key, issuer = _new_key(), self.key.public_key()
        certificate = (
            _builder(x509.Name.from_rfc4514_string("CN=Dagwright operator"), key, now, _SERVER_LIFE)
            .add_extension(x509.SubjectAlternativeName([_general_name(host)]), False)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer), False)
            .sign(self.key, hashes.SHA256())
        )
        return _pem_of(key) + certificate.public_bytes(serialization.Encoding.PEM).decode()


def _new_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def _pem_of(key: ec.EllipticCurvePrivateKey) -> str:
    encoding = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return key.private_bytes(*encoding).decode()


def _builder(
    name: x509.Name, key: ec.EllipticCurvePrivateKey, now: datetime, life: timedelta
) -> x509.CertificateBuilder:
    public = key.public_key()
    builder = x509.CertificateBuilder(_NAME, name, public, x509.random_serial_number(), now - _BACKDATED, now + life)
    return builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(public), False)


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
