"""A small OpenID Connect provider on loopback, which can also be made to give wrong answers."""

import hashlib
import json
import secrets
import threading
import time
from base64 import b64decode, urlsafe_b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import ECKey

CLIENT, SECRET = "mdm", "the-client-secret"


def new_key():
    return ECKey.generate_key("P-256", {"kid": "first"})


class MockProvider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.issuer, self.key = f"http://127.0.0.1:{self.server_port}", new_key()
        self.codes, self.userinfo = {}, {}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def environment(self, **more):
        settings = {"ISSUER": self.issuer, "CLIENT_ID": CLIENT, "CLIENT_SECRET": SECRET}
        settings |= {"STEWARDS": "data-stewards", "READERS": "sales, support"} | more
        return {f"MDM_OIDC_{name}": value for name, value in settings.items()}

    def approve(self, address, claims, signed_by=None):
        """Where the provider sends a browser that came to `address` and signed in."""
        asked, code, now = dict(parse_qsl(urlsplit(address).query)), secrets.token_hex(8), int(time.time())
        usual = {"iss": self.issuer, "aud": CLIENT, "sub": "u1", "iat": now, "exp": now + 60, "nonce": asked["nonce"]}
        self.codes[code] = asked, jwt.encode({"alg": "ES256", "kid": "first"}, usual | claims, signed_by or self.key)
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        issuer = self.server.issuer
        endpoints = {f"{name}_endpoint": f"{issuer}/{name}" for name in ("authorization", "token", "userinfo")}
        described = {"issuer": issuer, "jwks_uri": f"{issuer}/keys", "id_token_signing_alg_values_supported": ["ES256"]}
        answers = {"/keys": {"keys": [self.server.key.as_dict(private=False)]}, "/userinfo": self.server.userinfo}
        self._answer(200, answers.get(self.path, described | endpoints))

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        asked, id_token = self.server.codes.pop(form["code"], ({}, None))
        challenge = urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode().rstrip("=")
        client = b64decode(self.headers["Authorization"].split()[1]).decode()
        expected = asked.get("code_challenge"), asked.get("redirect_uri"), f"{CLIENT}:{SECRET}"
        if (challenge, form["redirect_uri"], client) == expected:
            self._answer(200, {"access_token": "access", "token_type": "Bearer", "id_token": id_token})
        else:
            self._answer(400, {"error": "invalid_grant"})

    def _answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())
