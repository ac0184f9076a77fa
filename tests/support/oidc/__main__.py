from tests.support.oidc import install

install()
