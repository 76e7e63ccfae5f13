import { type ReactNode, useId, useState } from 'react';
import { Icon } from './icon.tsx';

export function Form({
  onSubmit,
  className = 'stack',
  children,
}: {
  onSubmit(): void;
  className?: string;
  children: ReactNode;
}): ReactNode {
  return (
    <form
      className={className}
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
    >
      {children}
    </form>
  );
}

export interface LookupProps {
  readonly label: string;
  readonly id?: string;
  readonly shortcut?: string;
  onSubmit(text: string): void;
}

/** A box that takes a key or an id, and acts on Enter. It trims nothing, since a key may start or end with a space. */
export function Lookup({ label, id, shortcut, onSubmit }: LookupProps): ReactNode {
  const [text, setText] = useState('');
  function submit(): void {
    if (text === '') return;
    onSubmit(text);
    setText('');
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
  }
  return (
    <Form className="lookup" onSubmit={submit}>
      <Icon name="search" />
      <input
        id={id}
        aria-label={label}
        placeholder={label}
        value={text}
        autoComplete="off"
        spellCheck={false}
        onChange={(event) => setText(event.target.value)}
      />
      {shortcut && <kbd className="wide-only">{shortcut}</kbd>}
    </Form>
  );
}

export interface TextFieldProps {
  readonly label: string;
  readonly hint?: string;
  readonly type?: string;
  readonly step?: number;
  readonly required?: boolean;
  readonly error?: string;
  readonly value: string;
  onChange(value: string): void;
}

export function TextField({ label, hint, error, onChange, ...input }: TextFieldProps): ReactNode {
  return (
    <Labelled label={label} hint={hint} error={error}>
      {(attributes) => (
        <input
          {...input}
          {...attributes}
          spellCheck={false}
          onChange={(event) => onChange(event.target.value)}
        />
      )}
    </Labelled>
  );
}

export interface LabelledProps extends Pick<TextFieldProps, 'label' | 'hint' | 'error'> {
  /** Makes the control, with the attributes that tie it to its label and its error. */
  children(attributes: { id: string; 'aria-invalid'?: true; 'aria-describedby'?: string }): ReactNode;
}

export function Labelled({ label, hint, error, children }: LabelledProps): ReactNode {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>
        {label} {hint && <small>{hint}</small>}
      </label>
      {children(error ? { id, 'aria-invalid': true, 'aria-describedby': `${id}-error` } : { id })}
      {error && (
        <p className="bad" id={`${id}-error`}>
          {error}
        </p>
      )}
    </div>
  );
}
