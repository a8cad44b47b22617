import { useEffect, useState } from "preact/hooks";
import { api, type RuleCheck } from "../../api";
import { toError } from "../../api/errors";

/** The delay between the last keystroke and the check. */
const DEBOUNCE_MS = 300;

interface CheckResult {
  text: string;
  check?: RuleCheck;
  error?: Error;
}

export function useCheck(text: string): CheckResult | undefined {
  const [checked, setChecked] = useState<CheckResult>();
  useEffect(() => {
    let isCurrent = true;
    const timer = setTimeout(async () => {
      const result = await api.checkRule(text).then(
        (check) => ({ text, check }),
        (thrown: unknown) => ({ text, error: toError(thrown) }),
      );
      if (isCurrent) setChecked(result);
    }, DEBOUNCE_MS);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [text]);
  return checked;
}
