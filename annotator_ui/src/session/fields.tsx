import { PasswordInput, type PasswordInputProps, TextInput, type TextInputProps } from "@mantine/core";

export const NameField = (props: TextInputProps) => (
  <TextInput
    label="Name"
    name="name"
    autoComplete="username"
    autoCapitalize="none"
    spellCheck={false}
    required
    {...props}
  />
);

export const PasswordField = (props: PasswordInputProps) => (
  <PasswordInput label="Password" name="password" autoComplete="current-password" required {...props} />
);

export const NewPasswordField = (props: PasswordInputProps) => (
  <PasswordField autoComplete="new-password" description="At least 8 characters" {...props} />
);
