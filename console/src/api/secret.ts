// Half of a session. The other half is a cookie, which no script reads but every port of this host is sent.
export const SECRET_KEY = "tenon-session";

export function storedSecret(): string | undefined {
  return localStorage.getItem(SECRET_KEY) ?? undefined;
}

export function storeSecret(secret: string | undefined): void {
  if (secret) localStorage.setItem(SECRET_KEY, secret);
  else localStorage.removeItem(SECRET_KEY);
}

export function sessionHeaders(): Record<string, string> {
  const secret = storedSecret();
  return secret ? { "tenon-session": secret } : {};
}
