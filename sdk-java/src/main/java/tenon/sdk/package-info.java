/**
 * Writes Tenon plugins, starting from {@link tenon.sdk.Plugin}, and calls their tools, starting
 * from {@link tenon.sdk.Client}. The messages and stubs of the protocol are in {@code tenon.v1}.
 */
package tenon.sdk;
