import { useEffect, useState } from "preact/hooks";
import { api, type RuleCheck } from "../../api";
import { asError } from "../../api/errors";

/** How long the typing has to rest before the rule is checked. */
const PAUSE = 300;

interface Checked {
  text: string;
  check?: RuleCheck;
  error?: Error;
}

export function useCheck(text: string): Checked | undefined {
  const [checked, setChecked] = useState<Checked>();
  useEffect(() => {
    let isNewest = true;
    const timer = setTimeout(async () => {
      const result = await api.checkRule(text).then(
        (check) => ({ text, check }),
        (thrown: unknown) => ({ text, error: asError(thrown) }),
      );
      if (isNewest) setChecked(result);
    }, PAUSE);
    return () => {
      isNewest = false;
      clearTimeout(timer);
    };
  }, [text]);
  return checked;
}
