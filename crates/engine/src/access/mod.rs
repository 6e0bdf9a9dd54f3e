//! The secrets by which people show who they are: pairing codes, sign-in links and sign-ins.

mod pairing;
mod sign_ins;

pub use pairing::{Admission, Claimant, InvitationClaim, Pairings};
pub use sign_ins::{LINK_LIFE, SIGN_IN_LIFE, SignIns};
