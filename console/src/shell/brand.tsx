import type { ReactNode } from "react";
import logo from "./logo.svg";

export function Brand(): ReactNode {
  return (
    <span className="brand">
      <img src={logo} alt="" width={26} height={26} />
      Tenon
    </span>
  );
}
