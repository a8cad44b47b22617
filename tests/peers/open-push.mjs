// Opens a push with nothing of Nightdesk's: Node checks the signature, and http_ece decrypts.
// Takes the folder of the peers and one JSON request, and prints {header, claims, payload}.
import { createECDH, createPublicKey, verify } from "node:crypto";
import { createRequire } from "node:module";

const [peers, request] = process.argv.slice(2);
const { jwt, senderKey, body, privateKey, auth } = JSON.parse(request);
const bytes = (text) => Buffer.from(text, "base64url");

const [header, claims, signature] = jwt.split(".");
const point = bytes(senderKey);
const [x, y] = [point.subarray(1, 33), point.subarray(33)].map((half) => half.toString("base64url"));
const key = createPublicKey({ format: "jwk", key: { kty: "EC", crv: "P-256", x, y } });
if (!verify("sha256", Buffer.from(`${header}.${claims}`), { key, dsaEncoding: "ieee-p1363" }, bytes(signature))) {
  throw new Error("the signature does not fit the sender's key");
}

function decrypt() {
  const receiver = createECDH("prime256v1");
  receiver.setPrivateKey(bytes(privateKey));
  const ece = createRequire(`${peers}/`)("http_ece");
  return JSON.parse(ece.decrypt(bytes(body), { version: "aes128gcm", privateKey: receiver, authSecret: auth }));
}

const read = (part) => JSON.parse(bytes(part));
console.log(JSON.stringify({ header: read(header), claims: read(claims), payload: body && decrypt() }));
