import { isSafeNumber } from 'lossless-json';
import { type ReactNode, useEffect, useRef, useState } from 'react';
import { pretty } from '../format.ts';
import { ActionFailure, type Failure } from './action.tsx';
import { blankOf, fieldsOf, itemsOf, readDraft, type Schema } from './draft.ts';
import { type FieldErrors, fieldErrorsOf } from './field-errors.ts';
import { Icon } from './icon.tsx';
import { Labelled, TextField } from './inputs.tsx';
import { JsonEditor } from './json-editor.tsx';

export interface SchemaFormProps {
  readonly schema: Schema;
  /** The data, as JSON. */
  readonly text: string;
  /** The failure of the last try to send the data. An error about a field is shown at that field. */
  readonly failure: Failure | undefined;
  /** Further fields of the same form. */
  readonly children?: ReactNode;
  onChange(text: string): void;
}

/** Data that someone fills in, as fields or as JSON. */
export function SchemaForm({ schema, text, failure, children, onChange }: SchemaFormProps): ReactNode {
  const { value, problems } = readDraft(text, schema);
  const [asJson, setAsJson] = useState(!hasFields(schema) || value === undefined);
  const errors = fieldErrorsOf(failure?.error);
  const allMarked = !asJson && errors.size > 0 && [...errors.keys()].every((path) => hasField(schema, path));
  const form = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (failure) form.current?.querySelector<HTMLElement>('[aria-invalid="true"]')?.focus();
  }, [failure]);
  return (
    <div className="stack" ref={form}>
      {hasFields(schema) && (
        <div className="segments">
          <button
            type="button"
            aria-pressed={!asJson}
            disabled={value === undefined}
            onClick={() => setAsJson(false)}
          >
            Form
          </button>
          <button type="button" aria-pressed={asJson} onClick={() => setAsJson(true)}>
            JSON
          </button>
        </div>
      )}
      {asJson ? (
        <JsonEditor label="Data" text={text} problems={problems} onChange={onChange} />
      ) : (
        <Fields
          schema={schema}
          path=""
          errors={errors}
          value={value}
          onChange={(next) => onChange(pretty(next))}
        />
      )}
      {children}
      <ActionFailure of={failure} reason={allMarked ? 'Correct the marked fields.' : undefined} />
    </div>
  );
}

/** Whether the form has a field for this path. It has none for the inside of a value that is typed as JSON. */
function hasField(schema: Schema, path: string): boolean {
  const inside = (field: Schema, step: string): boolean =>
    path === step || (path.startsWith(step) && hasField(field, path.slice(step.length)));
  const [index] = /^\[\d+\]/.exec(path) ?? [];
  if (index) return isList(schema) && inside(itemsOf(schema), index);
  return hasFields(schema) && fieldsOf(schema).some(([name, field]) => inside(field, `.${name}`));
}

function isList(schema: Schema): boolean {
  return schema.type === 'array' && Boolean(schema.items);
}

function hasFields(schema: Schema): boolean {
  return schema.type === 'object' && fieldsOf(schema).length > 0;
}

interface Control {
  readonly schema: Schema;
  readonly path: string;
  readonly errors: FieldErrors;
  readonly value: unknown;
  onChange(value: unknown): void;
}

interface FieldProps extends Control {
  readonly name: string;
  readonly required: boolean;
}

function Fields({ schema, path, errors, value, onChange }: Control): ReactNode {
  const record: Record<string, unknown> = typeof value === 'object' ? { ...value } : {};
  return fieldsOf(schema).map(([name, field, required]) => (
    <Field
      key={name}
      name={name}
      schema={field}
      path={`${path}.${name}`}
      errors={errors}
      required={required}
      value={record[name]}
      onChange={(next) => onChange({ ...record, [name]: next })}
    />
  ));
}

function Field(props: FieldProps): ReactNode {
  const { name, schema, path, errors, required, value, onChange } = props;
  const choices = schema.enum ?? (schema.type === 'boolean' ? [true, false] : undefined);
  if (choices) return <Choice {...props} choices={choices} />;
  if (isList(schema)) return <List {...props} />;
  if (hasFields(schema)) {
    return (
      <Group {...props}>
        <Fields {...props} />
      </Group>
    );
  }
  if (schema.type !== 'string') return <Literal {...props} />;
  return (
    <TextField
      label={name}
      hint={hintOf(props, schema.format ?? 'text')}
      error={errors.get(path)}
      value={String(value ?? '')}
      onChange={(text) => onChange(text === '' && !required ? undefined : text)}
    />
  );
}

function Group({ name, path, errors, children }: FieldProps & { children: ReactNode }): ReactNode {
  return (
    <fieldset>
      <legend>{name}</legend>
      {errors.has(path) && <p className="bad">{errors.get(path)}</p>}
      {children}
    </fieldset>
  );
}

function hintOf({ schema, required }: FieldProps, kind?: string): string {
  return [schema.description ?? kind, !required && 'optional'].filter(Boolean).join(', ');
}

/**
 * A field for a number or any JSON. Input that does not parse is sent as text, so that the server's error names the
 * field.
 */
function Literal(props: FieldProps): ReactNode {
  const { name, schema, path, errors, required, value, onChange } = props;
  const isNumber = schema.type === 'number' || schema.type === 'integer';
  const [text, setText] = useState(() => {
    if (value === undefined || value === null) return '';
    return isNumber && typeof value === 'string' ? value : JSON.stringify(value);
  });
  function change(typed: string): void {
    setText(typed);
    const bare = typed.trim();
    if (bare === '') onChange(required ? null : undefined);
    else if (isNumber) onChange(/^-?\d+(\.\d+)?$/.test(bare) && isSafeNumber(bare) ? Number(bare) : typed);
    else {
      const parsed = readDraft(bare, {}).value;
      onChange(parsed === undefined ? typed : parsed);
    }
  }
  return (
    <TextField
      label={name}
      hint={hintOf(props, isNumber ? String(schema.type) : 'JSON')}
      error={errors.get(path)}
      value={text}
      onChange={change}
    />
  );
}

function Choice(props: FieldProps & { choices: readonly unknown[] }): ReactNode {
  const { name, path, errors, required, value, choices, onChange } = props;
  return (
    <Labelled label={name} hint={hintOf(props)} error={errors.get(path)}>
      {(attributes) => (
        <select
          {...attributes}
          required={required}
          value={choices.includes(value) ? choices.indexOf(value) : ''}
          onChange={(event) => onChange(choices[Number.parseInt(event.target.value, 10)])}
        >
          {(!required || !choices.includes(value)) && <option value="" />}
          {choices.map((choice, index) => (
            <option key={String(choice)} value={index}>
              {String(choice)}
            </option>
          ))}
        </select>
      )}
    </Labelled>
  );
}

function List(props: FieldProps): ReactNode {
  const { name, schema, path, errors, value, onChange } = props;
  const items: unknown[] = Array.isArray(value) ? value : [];
  return (
    <Group {...props}>
      {items.map((item, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: with the length in the key, a removal starts each field afresh
        <div className="item" key={`${index} of ${items.length}`}>
          <Field
            name={`${name} ${index + 1}`}
            schema={itemsOf(schema)}
            path={`${path}[${index}]`}
            errors={errors}
            required
            value={item}
            onChange={(next) => onChange(items.with(index, next))}
          />
          <button
            type="button"
            className="quiet"
            aria-label={`Remove ${name} ${index + 1}`}
            onClick={() => onChange(items.toSpliced(index, 1))}
          >
            <Icon name="close" />
          </button>
        </div>
      ))}
      <button type="button" onClick={() => onChange([...items, blankOf(itemsOf(schema))])}>
        Add to {name}
      </button>
    </Group>
  );
}
