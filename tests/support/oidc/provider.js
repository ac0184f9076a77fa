// An OpenID provider (the certified oidc-provider package) with a sign-in page that asks only for a name.
// Its argument is the JSON that tests/support/oidc/__init__.py writes. Accounts are read again at each use.

import { generateKeyPairSync } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { text } from "node:stream/consumers";

import Provider from "oidc-provider";

const { issuer, pem, clients, accountsFile } = JSON.parse(process.argv[2]);
const accounts = () => JSON.parse(readFileSync(accountsFile));
const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });

const provider = new Provider(issuer, {
  clients,
  jwks: { keys: [key] },
  cookies: { keys: ["for tests"] },
  pkce: { required: () => true },
  claims: { email: ["email", "email_verified"], profile: ["groups"] },
  conformIdTokenClaims: false,
  features: { devInteractions: { enabled: false }, revocation: { enabled: true } },
  issueRefreshToken: (_, __, code) => accounts()[code.accountId].renewable !== false,
  rotateRefreshToken: true,
  clientBasedCORS: () => false,
  ttl: { IdToken: (_, token) => accounts()[token.available.sub].seconds ?? 3600 },
  renderError: (context, error) => (context.body = error),
  findAccount(_, sub) {
    const account = accounts()[sub];
    const claims = (use) => (use === "id_token" && account.bareIdToken ? { sub } : { sub, ...account });
    return account && { accountId: sub, claims };
  },
});

async function signIn(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  if (request.method === "GET") {
    response.setHeader("Content-Type", "text/html");
    return response.end('<!doctype html><form method="post"><label>Name <input name="name"></label><button>Go on');
  }
  const accountId = new URLSearchParams(await text(request)).get("name");
  if (!accounts()[accountId]) return provider.interactionFinished(request, response, { error: "access_denied" });
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

const callback = provider.callback();
const { hostname, port } = new URL(issuer);
createServer({ key: pem, cert: pem }, (request, response) =>
  request.url.startsWith("/interaction/") ? signIn(request, response) : callback(request, response),
).listen(port, hostname, () => console.log("ready"));
